# Service plans, web apps, function apps and their slots.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "web"
  location = "westeurope"
  tags     = { revision = var.revision }
}

resource "azurerm_storage_account" "main" {
  name                     = "shopfunctions"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
}

resource "azurerm_service_plan" "main" {
  for_each            = toset(["Linux", "Windows"])
  name                = lower(each.key)
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = each.key
  sku_name            = "S${var.revision}"
}

resource "azurerm_linux_web_app" "main" {
  name                = "shop-linux-web-app"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  service_plan_id     = azurerm_service_plan.main["Linux"].id
  app_settings        = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1

    application_stack {
      node_version = "18-lts"
    }
  }

  connection_string {
    name  = "orders"
    type  = "SQLAzure"
    value = "Server=orders${var.revision}"
  }

  identity {
    type = "SystemAssigned"
  }
}

resource "azurerm_linux_web_app_slot" "main" {
  name           = "staging"
  app_service_id = azurerm_linux_web_app.main.id
  app_settings   = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1
  }
}

resource "azurerm_windows_web_app" "main" {
  name                = "shop-windows-web-app"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  service_plan_id     = azurerm_service_plan.main["Windows"].id
  app_settings        = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1

    application_stack {
      current_stack  = "dotnet"
      dotnet_version = "v6.0"
    }
  }
}

resource "azurerm_windows_web_app_slot" "main" {
  name           = "staging"
  app_service_id = azurerm_windows_web_app.main.id
  app_settings   = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1
  }
}

resource "azurerm_linux_function_app" "main" {
  name                       = "shop-linux-function-app"
  resource_group_name        = azurerm_resource_group.main.name
  location                   = azurerm_resource_group.main.location
  service_plan_id            = azurerm_service_plan.main["Linux"].id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key
  app_settings               = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1

    application_stack {
      node_version = "18"
    }
  }

  connection_string {
    name  = "orders"
    type  = "SQLAzure"
    value = "Server=orders${var.revision}"
  }

  identity {
    type = "SystemAssigned"
  }
}

resource "azurerm_linux_function_app_slot" "main" {
  name                       = "staging"
  function_app_id            = azurerm_linux_function_app.main.id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key
  app_settings               = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1
  }
}

resource "azurerm_windows_function_app" "main" {
  name                       = "shop-windows-function-app"
  resource_group_name        = azurerm_resource_group.main.name
  location                   = azurerm_resource_group.main.location
  service_plan_id            = azurerm_service_plan.main["Windows"].id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key
  app_settings               = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1

    application_stack {
      dotnet_version = "v6.0"
    }
  }
}

resource "azurerm_windows_function_app_slot" "main" {
  name                       = "staging"
  function_app_id            = azurerm_windows_function_app.main.id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key
  app_settings               = { REVISION = var.revision }

  site_config {
    http2_enabled = var.revision > 1
  }
}

data "azurerm_resources" "plans" {
  resource_group_name = azurerm_service_plan.main["Linux"].resource_group_name
  type                = "Microsoft.Web/serverfarms"
  name                = azurerm_service_plan.main["Linux"].name

  lifecycle {
    postcondition {
      condition     = endswith(one(self.resources).id, "/serverfarms/linux")
      error_message = "Azure spells a plan's ID with serverfarms in lower case."
    }
  }
}
