# A storage account, and what is in it by way of the data planes.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "storage"
  location = "westeurope"
  tags     = { revision = var.revision }
}

resource "azurerm_storage_account" "main" {
  name                     = "shopstorage"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
  tags                     = { revision = var.revision }

  blob_properties {
    versioning_enabled = var.revision > 1
  }

  static_website {
    index_document = "index${var.revision}.html"
  }
}

resource "azurerm_storage_container" "main" {
  name                  = "files"
  storage_account_name  = azurerm_storage_account.main.name
  container_access_type = var.revision > 1 ? "private" : "blob"
  metadata              = { revision = var.revision }
}

resource "azurerm_storage_blob" "main" {
  name                   = "notes/hello.txt"
  storage_account_name   = azurerm_storage_account.main.name
  storage_container_name = azurerm_storage_container.main.name
  type                   = "Block"
  source_content         = "Hello"
  access_tier            = var.revision > 1 ? "Cool" : "Hot"
  content_type           = var.revision > 1 ? "text/markdown" : "text/plain"
  metadata               = { revision = var.revision }
}

resource "azurerm_storage_queue" "main" {
  name                 = "orders"
  storage_account_name = azurerm_storage_account.main.name
  metadata             = { revision = var.revision }
}

resource "azurerm_storage_share" "main" {
  name                 = "shared"
  storage_account_name = azurerm_storage_account.main.name
  quota                = 10 * var.revision

  acl {
    id = "readers"

    access_policy {
      permissions = "rl"
    }
  }
}

resource "azurerm_storage_account" "lake" {
  name                     = "shoplake"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "RAGRS"
  is_hns_enabled           = true
}

resource "azurerm_storage_data_lake_gen2_filesystem" "main" {
  name               = "raw"
  storage_account_id = azurerm_storage_account.lake.id
  properties         = { revision = base64encode(var.revision) }
}

resource "azurerm_storage_data_lake_gen2_path" "main" {
  path               = "orders"
  filesystem_name    = azurerm_storage_data_lake_gen2_filesystem.main.name
  storage_account_id = azurerm_storage_account.lake.id
  resource           = "directory"
  owner              = "00000000-0000-4000-8000-00000000000${var.revision}"
}

resource "azurerm_storage_table" "main" {
  name                 = "orders"
  storage_account_name = azurerm_storage_account.main.name
}
