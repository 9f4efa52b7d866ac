# Key Vault, databases, Elastic SAN, monitoring, and storage by way of ARM.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "data"
  location = "westeurope"
  tags     = { revision = var.revision }
}

data "azurerm_client_config" "current" {}

resource "azurerm_key_vault" "main" {
  name                = "shop-vault"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tenant_id           = data.azurerm_client_config.current.tenant_id
  sku_name            = "standard"
  tags                = { revision = var.revision }
}

resource "azurerm_key_vault_access_policy" "main" {
  key_vault_id       = azurerm_key_vault.main.id
  tenant_id          = data.azurerm_client_config.current.tenant_id
  object_id          = data.azurerm_client_config.current.object_id
  secret_permissions = concat(["Get", "Set", "Delete", "Purge"], var.revision > 1 ? ["List"] : [])
}

resource "azurerm_key_vault_secret" "main" {
  name         = "password"
  key_vault_id = azurerm_key_vault_access_policy.main.key_vault_id
  value        = "not-a-secret-${var.revision}"
}

resource "azurerm_mssql_server" "main" {
  name                         = "shop-sql"
  resource_group_name          = azurerm_resource_group.main.name
  location                     = azurerm_resource_group.main.location
  version                      = "12.0"
  administrator_login          = "keeper"
  administrator_login_password = azurerm_key_vault_secret.main.value
  tags                         = { revision = var.revision }
}

resource "azurerm_mssql_database" "main" {
  name      = "orders"
  server_id = azurerm_mssql_server.main.id
  sku_name  = "S${var.revision}"
}

resource "azurerm_postgresql_flexible_server" "main" {
  name                   = "shop-postgres"
  resource_group_name    = azurerm_resource_group.main.name
  location               = azurerm_resource_group.main.location
  version                = "16"
  administrator_login    = "keeper"
  administrator_password = azurerm_key_vault_secret.main.value
  sku_name               = "B_Standard_B1ms"
  zone                   = "1"
  backup_retention_days  = 7 * var.revision
}

resource "azurerm_postgresql_flexible_server_database" "main" {
  name      = "orders"
  server_id = azurerm_postgresql_flexible_server.main.id
}

resource "azurerm_postgresql_flexible_server_configuration" "main" {
  name      = "max_connections"
  server_id = azurerm_postgresql_flexible_server.main.id
  value     = 50 * var.revision
}

resource "azurerm_elastic_san" "main" {
  name                = "shop-san"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  base_size_in_tib    = var.revision

  sku {
    name = "Premium_LRS"
  }
}

resource "azurerm_elastic_san_volume_group" "main" {
  name           = "volumes"
  elastic_san_id = azurerm_elastic_san.main.id

  dynamic "identity" {
    for_each = range(1, var.revision)

    content {
      type = "SystemAssigned"
    }
  }
}

resource "azurerm_elastic_san_volume" "main" {
  name            = "orders"
  volume_group_id = azurerm_elastic_san_volume_group.main.id
  size_in_gib     = var.revision
}

resource "azurerm_log_analytics_workspace" "main" {
  name                = "shop-logs"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  retention_in_days   = 30 * var.revision
}

resource "azurerm_application_insights" "main" {
  name                 = "shop-insights"
  resource_group_name  = azurerm_resource_group.main.name
  location             = azurerm_resource_group.main.location
  workspace_id         = azurerm_log_analytics_workspace.main.id
  application_type     = "web"
  daily_data_cap_in_gb = var.revision
}

resource "azurerm_storage_account" "main" {
  name                     = "shopdata"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
}

resource "azurerm_storage_container" "main" {
  name               = "files"
  storage_account_id = azurerm_storage_account.main.id
  metadata           = { revision = var.revision }
}

resource "azurerm_storage_queue" "main" {
  name               = "orders"
  storage_account_id = azurerm_storage_account.main.id
  metadata           = { revision = var.revision }
}

resource "azurerm_storage_share" "main" {
  name               = "shared"
  storage_account_id = azurerm_storage_account.main.id
  quota              = 10 * var.revision
}
