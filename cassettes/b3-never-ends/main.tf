terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "2.65.0"
    }
  }
}

provider "azurerm" {
  features {}
}

resource "azurerm_management_group" "main" {
  name         = "platform"
  display_name = "Platform"
}
