provider "azurerm" {
  features {}
}

data "azurerm_client_config" "current" {}

resource "azurerm_resource_group" "main" {
  name     = "shop"
  location = "westeurope"
}

resource "azurerm_role_assignment" "reader" {
  name                 = "6f1d2c3b-4a59-4e68-9b7a-0c1d2e3f4a5b"
  scope                = azurerm_resource_group.main.id
  role_definition_name = "Reader"
  principal_id         = data.azurerm_client_config.current.object_id
}
