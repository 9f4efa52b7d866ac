# A secret by each route: a sensitive variable, a local, a literal, a file, a generator and Azure.

provider "azurerm" {
  features {}
}

variable "login" {
  sensitive = true
}

variable "size" {
  default = "Standard_B1s"
}

locals {
  greeting = "planted \"quince\" & <jelly>"
}

data "azurerm_client_config" "current" {}

resource "random_password" "main" {
  length = 20
}

resource "azurerm_resource_group" "main" {
  name     = "fabrikam-shop"
  location = "westeurope"
  tags     = { owner = "planted.owner@firm.test" }
}

resource "azurerm_storage_account" "main" {
  name                     = "fabrikamshop"
  resource_group_name      = azurerm_resource_group.main.name
  location                 = azurerm_resource_group.main.location
  account_tier             = "Standard"
  account_replication_type = "LRS"
}

resource "azurerm_key_vault" "main" {
  name                = "shop-vault"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tenant_id           = data.azurerm_client_config.current.tenant_id
  sku_name            = "standard"
}

resource "azurerm_key_vault_secret" "greeting" {
  name         = "greeting"
  key_vault_id = azurerm_key_vault.main.id
  value        = local.greeting
}

resource "azurerm_key_vault_secret" "storage" {
  name         = "storage"
  key_vault_id = azurerm_key_vault.main.id
  value        = azurerm_storage_account.main.primary_connection_string
}

resource "azurerm_virtual_network" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
}

resource "azurerm_subnet" "main" {
  name                 = "main"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.main.name
  address_prefixes     = ["10.0.1.0/24"]
}

resource "azurerm_network_interface" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location

  ip_configuration {
    name                          = "main"
    subnet_id                     = azurerm_subnet.main.id
    private_ip_address_allocation = "Dynamic"
  }
}

resource "azurerm_linux_virtual_machine" "main" {
  name                            = "main"
  resource_group_name             = azurerm_resource_group.main.name
  location                        = azurerm_resource_group.main.location
  size                            = var.size
  admin_username                  = "planteduser"
  admin_password                  = var.login
  disable_password_authentication = false
  custom_data                     = filebase64("${path.module}/boot.sh")
  network_interface_ids           = [azurerm_network_interface.main.id]

  additional_capabilities {}

  os_disk {
    caching              = "ReadWrite"
    storage_account_type = "Standard_LRS"
  }

  source_image_reference {
    publisher = "Canonical"
    offer     = "ubuntu-24_04-lts"
    sku       = "server"
    version   = "latest"
  }
}

resource "azurerm_service_plan" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  os_type             = "Linux"
  sku_name            = "S1"
}

resource "azurerm_linux_function_app" "main" {
  name                       = "shop-functions"
  resource_group_name        = azurerm_resource_group.main.name
  location                   = azurerm_resource_group.main.location
  service_plan_id            = azurerm_service_plan.main.id
  storage_account_name       = azurerm_storage_account.main.name
  storage_account_access_key = azurerm_storage_account.main.primary_access_key

  app_settings = {
    PARTNER  = "planted-damson-77"
    WORD     = "plantedword"
    DATABASE = "Server=orders;User ID=shop;Password=${var.login};"
    PEPPER   = random_password.main.result
    VAULT    = azurerm_key_vault.main.vault_uri
    LEVEL    = "debug"
  }

  site_config {}
}
