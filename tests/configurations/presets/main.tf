# What scripts/preset-table aims each preset at: a group with a route table or a network in it.

provider "azurerm" {
  features {}
}

variable "kind" {
  description = "routeTables or virtualNetworks"
}

variable "extra" {
  description = "lock, role or storage, for the presets that need one"
  default     = ""
}

variable "revision" {
  default = 1
}

resource "azurerm_resource_group" "main" {
  name     = "Shop"
  location = "westeurope"
}

resource "azurerm_route_table" "main" {
  count               = var.kind == "routeTables" ? 1 : 0
  name                = "shop-routes"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }

  dynamic "route" {
    for_each = [1, 2]
    content {
      name           = "route-${route.value}"
      address_prefix = "10.${route.value}.0.0/16"
      next_hop_type  = "VnetLocal"
    }
  }
}

resource "azurerm_virtual_network" "main" {
  count               = var.kind == "virtualNetworks" ? 1 : 0
  name                = "shop-network"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.1.0.0/16", "10.2.0.0/16"]
  dns_servers         = ["10.1.0.4", "10.1.0.5"]
  tags                = { revision = var.revision }
}

locals {
  target = one(concat(azurerm_route_table.main[*].id, azurerm_virtual_network.main[*].id))
}

resource "azurerm_management_lock" "main" {
  count      = var.extra == "lock" ? 1 : 0
  name       = "keep"
  scope      = local.target
  lock_level = "CanNotDelete"
}

data "azurerm_client_config" "current" {}

resource "azurerm_role_assignment" "main" {
  count                = var.extra == "role" ? 1 : 0
  scope                = local.target
  role_definition_name = "Reader"
  principal_id         = data.azurerm_client_config.current.object_id
}

resource "azurerm_storage_account" "main" {
  count                    = var.extra == "storage" ? 1 : 0
  name                     = "shopfiles"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
}
