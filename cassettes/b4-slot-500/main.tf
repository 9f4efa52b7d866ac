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

resource "azurerm_virtual_network" "main" {
  name                = "shop-network"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
}

resource "azurerm_subnet" "functions" {
  name                 = "functions"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.0.1.0/24"]
}

resource "azurerm_service_plan" "main" {
  name                = "shop-plan"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Windows"
  sku_name            = "S1"
}

resource "azurerm_windows_function_app" "main" {
  name                          = "shop-functions"
  resource_group_name           = azurerm_resource_group.main.name
  location                      = azurerm_resource_group.main.location
  service_plan_id               = azurerm_service_plan.main.id
  storage_account_name          = "shopfunctions"
  storage_uses_managed_identity = true

  site_config {}
}

resource "azurerm_windows_function_app_slot" "staging" {
  name                          = "staging"
  function_app_id               = azurerm_windows_function_app.main.id
  virtual_network_subnet_id     = azurerm_subnet.functions.id
  storage_account_name          = "shopfunctions"
  storage_uses_managed_identity = true

  site_config {}
}
