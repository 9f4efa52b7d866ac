# Types with no data file, which have only the general rules.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "general"
  location = "westeurope"
  tags     = { revision = var.revision }
}

resource "azurerm_application_security_group" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_availability_set" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_public_ip_prefix" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_network_watcher" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_firewall_policy" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_virtual_wan" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_local_network_gateway" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  gateway_address     = "192.0.2.1"
  address_space       = ["10.9.0.0/16"]
  tags                = { revision = var.revision }
}

resource "azurerm_monitor_action_group" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  short_name          = "main"
  tags                = { revision = var.revision }
}

resource "azurerm_shared_image_gallery" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_logic_app_workflow" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_data_factory" "main" {
  name                = "shopfactory"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_automation_account" "main" {
  name                = "shopautomation"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  sku_name            = "Basic"
  tags                = { revision = var.revision }
}

resource "azurerm_container_app_environment" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_cdn_frontdoor_profile" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  sku_name            = "Standard_AzureFrontDoor"
  tags                = { revision = var.revision }
}

resource "azurerm_maintenance_configuration" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  scope               = "Host"
  tags                = { revision = var.revision }
}

resource "azurerm_monitor_data_collection_endpoint" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_traffic_manager_profile" "main" {
  name                   = "main"
  resource_group_name    = azurerm_resource_group.main.name
  traffic_routing_method = "Priority"
  tags                   = { revision = var.revision }

  dns_config {
    relative_name = "shop"
    ttl           = 30
  }

  monitor_config {
    protocol = "TCP"
    port     = 443
  }
}

resource "azurerm_policy_definition" "main" {
  name         = "audit"
  policy_type  = "Custom"
  mode         = "All"
  display_name = "Audit ${var.revision}"
  policy_rule  = jsonencode({ if = { field = "location", equals = "westus" }, then = { effect = "audit" } })
}

resource "azurerm_snapshot" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  create_option       = "Import"
  source_uri          = "https://shop.blob.core.windows.net/disks/a.vhd"
  tags                = { revision = var.revision }
}
