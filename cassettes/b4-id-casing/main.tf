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

resource "azurerm_service_plan" "main" {
  name                = "shop-plan"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Windows"
  sku_name            = "S1"
}

data "azurerm_resources" "plans" {
  resource_group_name = azurerm_resource_group.main.name
  type                = "Microsoft.Web/serverFarms"
  depends_on          = [azurerm_service_plan.main]
}

resource "azurerm_windows_function_app" "main" {
  name                          = "shop-functions"
  resource_group_name           = azurerm_resource_group.main.name
  location                      = azurerm_resource_group.main.location
  service_plan_id               = data.azurerm_resources.plans.resources[0].id
  storage_account_name          = "shopfunctions"
  storage_uses_managed_identity = true

  site_config {}
}
