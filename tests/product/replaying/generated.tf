provider "azurerm" {
  features {}
}

data "azurerm_client_config" "me" {}

resource "random_string" "part" {
  count   = 3
  length  = 8
  upper   = false
  special = false
}

resource "azurerm_resource_group" "main" {
  name     = "shop-${random_string.part[0].result}"
  location = "westeurope"
  tags     = { created = timestamp() }

  lifecycle {
    ignore_changes = [tags]
  }
}

resource "azurerm_public_ip" "each" {
  count                   = 2
  name                    = "address-${random_string.part[count.index + 1].result}"
  domain_name_label       = "label${random_string.part[count.index + 1].result}"
  idle_timeout_in_minutes = 5 + count.index
  resource_group_name     = azurerm_resource_group.main.name
  location                = azurerm_resource_group.main.location
  allocation_method       = "Static"
}

resource "azurerm_role_assignment" "reader" {
  scope                = azurerm_resource_group.main.id
  role_definition_name = "Reader"
  principal_id         = data.azurerm_client_config.me.object_id
}

resource "azurerm_storage_account" "files" {
  name                     = "files${random_string.part[0].result}"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
}
