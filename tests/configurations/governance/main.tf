# Management groups, locks, roles and identities.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "governance"
  location = "westeurope"
  tags     = { revision = var.revision }
}

data "azurerm_client_config" "current" {}

resource "azurerm_management_group" "main" {
  name         = "platform"
  display_name = "Platform ${var.revision}"
}

resource "azurerm_management_group" "child" {
  name                       = "landing-zones"
  parent_management_group_id = azurerm_management_group.main.id
  subscription_ids           = [data.azurerm_client_config.current.subscription_id]
}

resource "azurerm_user_assigned_identity" "main" {
  name                = "worker"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_management_lock" "main" {
  name       = "keep"
  scope      = azurerm_user_assigned_identity.main.id
  lock_level = "CanNotDelete"
}

resource "azurerm_role_definition" "main" {
  name        = "Network reader"
  scope       = azurerm_resource_group.main.id
  description = "Revision ${var.revision}"

  permissions {
    actions = ["Microsoft.Network/*/read"]
  }
}

resource "azurerm_role_assignment" "built_in" {
  scope                = azurerm_resource_group.main.id
  role_definition_name = "Reader"
  principal_id         = azurerm_user_assigned_identity.main.principal_id
}

resource "azurerm_role_assignment" "custom" {
  scope              = azurerm_resource_group.main.id
  role_definition_id = azurerm_role_definition.main.role_definition_resource_id
  principal_id       = azurerm_user_assigned_identity.main.principal_id
}
