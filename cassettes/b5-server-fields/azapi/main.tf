terraform {
  required_providers {
    azapi = {
      source  = "Azure/azapi"
      version = "1.13.0"
    }
  }
}

resource "azapi_resource" "group" {
  type     = "Microsoft.Resources/resourceGroups@2023-07-01"
  name     = "shop"
  location = "norwayeast"
}

resource "azapi_resource" "account" {
  type      = "Microsoft.Storage/storageAccounts@2023-01-01"
  name      = "shopfiles"
  parent_id = azapi_resource.group.id
  location  = "norwayeast"
  body      = jsonencode({ kind = "StorageV2", sku = { name = "Standard_LRS" } })
}

resource "azapi_resource" "container" {
  type      = "Microsoft.Storage/storageAccounts/blobServices/containers@2023-01-01"
  name      = "orders"
  parent_id = "${azapi_resource.account.id}/blobServices/default"
  body      = jsonencode({ properties = {} })
}
