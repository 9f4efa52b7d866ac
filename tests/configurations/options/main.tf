# The same types again, with the options and data sources that modules commonly use.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "options"
  location = "westeurope"
  tags     = { revision = var.revision }
}

data "azurerm_client_config" "current" {}

data "azurerm_subscription" "current" {}

data "azurerm_role_definition" "r" {
  name = "Contributor"
}

data "azurerm_management_group" "root" {
  name = data.azurerm_client_config.current.tenant_id
}

resource "azurerm_virtual_network" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
  dns_servers         = ["10.0.0.4"]
  tags                = { revision = var.revision }
}

resource "azurerm_virtual_network" "inline" {
  name                = "inline"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.1.0.0/16"]
  tags                = { revision = var.revision }

  subnet {
    name             = "a"
    address_prefixes = ["10.1.1.0/24"]
    security_group   = azurerm_network_security_group.main.id
  }
}

resource "azurerm_network_security_group" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }

  security_rule {
    name                       = "a"
    priority                   = 100
    direction                  = "Inbound"
    access                     = "Allow"
    protocol                   = "Tcp"
    source_port_range          = "*"
    destination_port_ranges    = ["1", "2"]
    source_address_prefix      = "*"
    destination_address_prefix = "*"
  }
}

resource "azurerm_subnet" "main" {
  name                 = "main"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.0.1.0/24"]
  service_endpoints    = ["Microsoft.Storage", "Microsoft.KeyVault"]
}

resource "azurerm_subnet" "apps" {
  name                 = "apps"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.0.2.0/24"]

  delegation {
    name = "apps"

    service_delegation {
      name    = "Microsoft.Web/serverFarms"
      actions = ["Microsoft.Network/virtualNetworks/subnets/action"]
    }
  }
}

resource "azurerm_user_assigned_identity" "main" {
  name                = "worker"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}

resource "azurerm_federated_identity_credential" "main" {
  name      = "fed"
  audience  = ["a"]
  issuer    = "https://a.example"
  parent_id = azurerm_user_assigned_identity.main.id
  subject   = "s"
}

resource "azurerm_public_ip" "main" {
  name                = "p"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  allocation_method   = "Static"
  domain_name_label   = "shop${var.revision}"
  zones               = ["1"]
}

resource "azurerm_lb" "inner" {
  name                = "inner"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }

  frontend_ip_configuration {
    name      = "f"
    subnet_id = azurerm_subnet.main.id
  }
}

resource "azurerm_storage_account" "main" {
  name                     = "shoprich"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = var.revision > 1 ? "GRS" : "LRS"

  identity {
    type         = "SystemAssigned, UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.main.id]
  }

  network_rules {
    default_action             = "Deny"
    ip_rules                   = ["100.0.0.1"]
    virtual_network_subnet_ids = [azurerm_subnet.main.id]
  }

  blob_properties {
    delete_retention_policy {
      days = 6 + var.revision
    }

    container_delete_retention_policy {
      days = 5
    }
  }
}

resource "azurerm_storage_account" "premium" {
  name                     = "shoppremium"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_kind             = "FileStorage"
  account_tier             = "Premium"
  account_replication_type = "LRS"
}

resource "azurerm_storage_account_queue_properties" "main" {
  storage_account_id = azurerm_storage_account.main.id

  logging {
    version               = "1.0"
    delete                = true
    read                  = true
    write                 = true
    retention_policy_days = var.revision
  }
}

resource "azurerm_storage_table" "main" {
  name                 = "orders"
  storage_account_name = azurerm_storage_account.main.name
}

resource "azurerm_storage_management_policy" "main" {
  storage_account_id = azurerm_storage_account.main.id

  rule {
    name    = "a"
    enabled = true

    filters {
      blob_types = ["blockBlob"]
    }

    actions {
      base_blob {
        delete_after_days_since_modification_greater_than = 10 * var.revision
      }
    }
  }
}

resource "azurerm_log_analytics_workspace" "main" {
  name                = "shop-logs"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
}

resource "azurerm_monitor_diagnostic_setting" "main" {
  name                       = "d"
  target_resource_id         = azurerm_key_vault.main.id
  log_analytics_workspace_id = azurerm_log_analytics_workspace.main.id

  enabled_log {
    category = "AuditEvent"
  }
}

resource "azurerm_application_insights" "main" {
  name                = "shop-insights"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  application_type    = "web"
}

resource "azurerm_key_vault" "main" {
  name                       = "shop-vault"
  resource_group_name        = azurerm_resource_group.main.name
  location                   = azurerm_resource_group.main.location
  tenant_id                  = data.azurerm_client_config.current.tenant_id
  sku_name                   = "standard"
  tags                       = { revision = var.revision }
  purge_protection_enabled   = true
  soft_delete_retention_days = 7

  network_acls {
    bypass                     = "AzureServices"
    default_action             = "Deny"
    virtual_network_subnet_ids = [azurerm_subnet.main.id]
  }

  access_policy {
    tenant_id          = data.azurerm_client_config.current.tenant_id
    object_id          = data.azurerm_client_config.current.object_id
    secret_permissions = ["Get"]
  }
}

resource "azurerm_key_vault_secret" "main" {
  name            = "password"
  key_vault_id    = azurerm_key_vault.main.id
  value           = "x"
  content_type    = "t${var.revision}"
  expiration_date = "2030-01-01T00:00:00Z"
}

data "azurerm_key_vault_secret" "s" {
  name         = azurerm_key_vault_secret.main.name
  key_vault_id = azurerm_key_vault.main.id
}

resource "azurerm_private_endpoint" "main" {
  name                          = "v"
  resource_group_name           = azurerm_resource_group.main.name
  location                      = azurerm_resource_group.main.location
  subnet_id                     = azurerm_subnet.main.id
  custom_network_interface_name = "vnic"
  tags                          = { revision = var.revision }

  ip_configuration {
    name               = "i"
    private_ip_address = "10.0.1.9"
    subresource_name   = "vault"
    member_name        = "default"
  }

  private_service_connection {
    name                           = "v"
    private_connection_resource_id = azurerm_key_vault.main.id
    subresource_names              = ["vault"]
    is_manual_connection           = false
  }
}

resource "azurerm_service_plan" "main" {
  name                = "l"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Linux"
  sku_name            = "P1v3"
}

resource "azurerm_service_plan" "y" {
  name                = "y"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Linux"
  sku_name            = "Y1"
}

resource "azurerm_service_plan" "ep" {
  name                         = "ep"
  resource_group_name          = azurerm_resource_group.main.name
  location                     = azurerm_resource_group.main.location
  os_type                      = "Windows"
  sku_name                     = "EP1"
  maximum_elastic_worker_count = 5
}

resource "azurerm_linux_web_app" "main" {
  name                      = "shop-rich"
  resource_group_name       = azurerm_resource_group.main.name
  location                  = azurerm_resource_group.main.location
  service_plan_id           = azurerm_service_plan.main.id
  https_only                = true
  virtual_network_subnet_id = azurerm_subnet.apps.id
  tags                      = { revision = var.revision }

  sticky_settings {
    app_setting_names = ["STAGE"]
  }
  app_settings = { STAGE = "live" }

  logs {
    http_logs {
      file_system {
        retention_in_days = 3
        retention_in_mb   = 35
      }
    }
  }

  auth_settings_v2 {
    auth_enabled = true

    login {}

    active_directory_v2 {
      client_id            = "a"
      tenant_auth_endpoint = "https://a.example/"
    }
  }

  site_config {
    health_check_path                 = "/h"
    health_check_eviction_time_in_min = 5

    cors {
      allowed_origins = ["https://a.example"]
    }

    ip_restriction {
      ip_address = "10.0.0.0/8"
      name       = "a"
    }

    application_stack {
      docker_image_name   = "nginx:${var.revision}"
      docker_registry_url = "https://index.docker.io"
    }
  }
}

resource "azurerm_linux_web_app_slot" "main" {
  name           = "s"
  app_service_id = azurerm_linux_web_app.main.id

  site_config {}
}

resource "azurerm_linux_function_app" "y" {
  name                       = "shop-y"
  resource_group_name        = azurerm_resource_group.main.name
  location                   = azurerm_resource_group.main.location
  service_plan_id            = azurerm_service_plan.y.id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key
  tags                       = { revision = var.revision }

  site_config {
    application_insights_connection_string = azurerm_application_insights.main.connection_string

    application_stack {
      python_version = "3.11"
    }
  }
}

resource "azurerm_windows_function_app" "ep" {
  name                          = "shop-ep"
  resource_group_name           = azurerm_resource_group.main.name
  location                      = azurerm_resource_group.main.location
  service_plan_id               = azurerm_service_plan.ep.id
  storage_account_name          = azurerm_storage_account.main.name
  storage_uses_managed_identity = true
  tags                          = { revision = var.revision }

  site_config {}
}

data "azurerm_function_app_host_keys" "k" {
  name                = azurerm_linux_function_app.y.name
  resource_group_name = azurerm_resource_group.main.name
}

resource "azurerm_windows_web_app" "swap" {
  name                = "shop-swap"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  service_plan_id     = azurerm_service_plan.ep.id

  site_config {}
}

resource "azurerm_windows_web_app_slot" "swap" {
  name           = "s"
  app_service_id = azurerm_windows_web_app.swap.id

  site_config {
    use_32_bit_worker = true
  }
}

resource "azurerm_web_app_active_slot" "swap" {
  slot_id = azurerm_windows_web_app_slot.swap.id
}

resource "azurerm_network_interface" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  ip_configuration {
    name                          = "inner"
    subnet_id                     = azurerm_subnet.main.id
    private_ip_address_allocation = "Dynamic"
    public_ip_address_id          = azurerm_public_ip.main.id
  }
}

resource "azurerm_windows_virtual_machine" "main" {
  name                  = "win"
  resource_group_name   = azurerm_resource_group.main.name
  location              = azurerm_resource_group.main.location
  tags                  = { revision = var.revision }
  size                  = "Standard_B2s"
  admin_username        = "keeper"
  admin_password        = "Not-a-secret-1"
  network_interface_ids = [azurerm_network_interface.main.id]

  boot_diagnostics {}

  identity {
    type = "SystemAssigned"
  }

  os_disk {
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
  }

  source_image_reference {
    publisher = "a"
    offer     = "b"
    sku       = "c"
    version   = "latest"
  }
}

resource "azurerm_virtual_machine_extension" "main" {
  name                 = "e"
  virtual_machine_id   = azurerm_windows_virtual_machine.main.id
  publisher            = "a"
  type                 = "b"
  type_handler_version = "1.0"
}

resource "azurerm_container_registry" "main" {
  name                = "shopimages"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  sku                 = "Premium"
  tags                = { revision = var.revision }

  georeplications {
    location = "northeurope"
  }
}

resource "azurerm_kubernetes_cluster" "main" {
  name                      = "shop"
  resource_group_name       = azurerm_resource_group.main.name
  location                  = azurerm_resource_group.main.location
  dns_prefix                = "shop"
  tags                      = { revision = var.revision }
  oidc_issuer_enabled       = true
  workload_identity_enabled = true
  azure_policy_enabled      = true
  private_cluster_enabled   = true

  oms_agent {
    log_analytics_workspace_id = azurerm_log_analytics_workspace.main.id
  }

  key_vault_secrets_provider {
    secret_rotation_enabled = true
  }

  azure_active_directory_role_based_access_control {
    azure_rbac_enabled = true
    tenant_id          = data.azurerm_client_config.current.tenant_id
  }

  network_profile {
    network_plugin = "azure"
    network_policy = "azure"
    service_cidr   = "10.9.0.0/16"
    dns_service_ip = "10.9.0.10"
  }

  default_node_pool {
    name                 = "system"
    vm_size              = "Standard_D2s_v3"
    auto_scaling_enabled = true
    min_count            = 1
    max_count            = 2 + var.revision
    vnet_subnet_id       = azurerm_subnet.main.id

    upgrade_settings {
      max_surge = "10%"
    }
  }

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.main.id]
  }
}

resource "azurerm_kubernetes_cluster_node_pool" "v" {
  name                  = "v"
  kubernetes_cluster_id = azurerm_kubernetes_cluster.main.id
  vm_size               = "Standard_D2s_v3"
  orchestrator_version  = "1.33"
}

output "secrets_provider_principal" {
  value = azurerm_kubernetes_cluster.main.key_vault_secrets_provider[0].secret_identity[0].object_id
}

resource "azurerm_mssql_server" "main" {
  name                = "shop-sql"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  version             = "12.0"
  tags                = { revision = var.revision }

  azuread_administrator {
    login_username              = "a${var.revision}"
    object_id                   = data.azurerm_client_config.current.object_id
    azuread_authentication_only = true
  }
}

resource "azurerm_mssql_firewall_rule" "main" {
  name             = "a"
  server_id        = azurerm_mssql_server.main.id
  start_ip_address = "0.0.0.0"
  end_ip_address   = "0.0.0.0"
}

resource "azurerm_mssql_database" "main" {
  name      = "orders"
  server_id = azurerm_mssql_server.main.id
  tags      = { revision = var.revision }

  short_term_retention_policy {
    retention_days = 7 * var.revision
  }
}

resource "azurerm_postgresql_flexible_server" "main" {
  name                   = "shop-postgres"
  resource_group_name    = azurerm_resource_group.main.name
  location               = azurerm_resource_group.main.location
  version                = "16"
  administrator_login    = "keeper"
  administrator_password = "Not-a-secret-1"
  sku_name               = "GP_Standard_D2s_v3"
  storage_mb             = 131072
  zone                   = "1"
  tags                   = { revision = var.revision }

  high_availability {
    mode                      = "ZoneRedundant"
    standby_availability_zone = "2"
  }
}

resource "azurerm_postgresql_flexible_server" "plain" {
  name                   = "shop-plain"
  resource_group_name    = azurerm_resource_group.main.name
  location               = azurerm_resource_group.main.location
  version                = "16"
  administrator_login    = "keeper"
  administrator_password = "Not-a-secret-1"
  sku_name               = "B_Standard_B1ms"
}

resource "azurerm_postgresql_flexible_server_firewall_rule" "main" {
  name             = "a"
  server_id        = azurerm_postgresql_flexible_server.main.id
  start_ip_address = "0.0.0.0"
  end_ip_address   = "0.0.0.0"
}

resource "azurerm_private_dns_zone" "main" {
  name                = "a.example"
  resource_group_name = azurerm_resource_group.main.name

  soa_record {
    email = "a.example"
  }
}

resource "azurerm_dns_zone" "main" {
  name                = "a.example"
  resource_group_name = azurerm_resource_group.main.name

  soa_record {
    email = "a.example"
  }
}

resource "azurerm_dns_mx_record" "main" {
  zone_name           = azurerm_dns_zone.main.name
  resource_group_name = azurerm_resource_group.main.name
  ttl                 = 1

  record {
    preference = 1
    exchange   = "m.example"
  }
}
