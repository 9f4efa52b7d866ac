terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "4.74.0"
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

resource "azurerm_elastic_san" "main" {
  name                = "shop-san"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  base_size_in_tib    = 1

  sku {
    name = "Premium_LRS"
  }
}

resource "azurerm_elastic_san_volume_group" "main" {
  name           = "disks"
  elastic_san_id = azurerm_elastic_san.main.id
}

resource "azurerm_elastic_san_volume" "main" {
  name            = "orders"
  volume_group_id = azurerm_elastic_san_volume_group.main.id
  size_in_gib     = 1
}
