terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "3.62.1"
    }
  }
}

provider "azurerm" {
  features {}
}

resource "azurerm_resource_group" "main" {
  name     = "shop"
  location = "westeurope"
}

resource "azurerm_route_table" "main" {
  name                = "shop-routes"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}
