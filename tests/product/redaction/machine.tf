variable "name" {}
variable "size" {}
variable "token" {}

resource "azurerm_resource_group" "pool" {
  name     = "rg-${var.name}"
  location = "northeurope"
}

resource "azurerm_linux_virtual_machine" "agent" {
  name                            = var.name
  size                            = var.size
  location                        = "northeurope"
  resource_group_name             = azurerm_resource_group.pool.name
  network_interface_ids           = [azurerm_network_interface.agent.id]
  source_image_id                 = "${azurerm_resource_group.pool.id}/providers/Microsoft.Compute/images/agent"
  disable_password_authentication = false
  admin_username                  = "azureuser"
  admin_password                  = "${var.token}-${var.name}"
  custom_data                     = base64encode(templatefile("${path.module}/boot.sh", { name = var.name, token = var.token }))

  os_disk {
    storage_account_type = "Premium_LRS"
    caching              = "None"
  }

  lifecycle {
    ignore_changes = [tags]
  }
}

resource "azurerm_virtual_machine_extension" "join" {
  name                 = "join"
  virtual_machine_id   = azurerm_linux_virtual_machine.agent.id
  publisher            = "Microsoft.Azure.Extensions"
  type                 = "CustomScript"
  type_handler_version = "2.1"
  settings             = jsonencode({ commandToExecute = "join ${var.name} ${var.token}" })
}

resource "azurerm_network_interface" "agent" {
  name                = var.name
  location            = "northeurope"
  resource_group_name = azurerm_resource_group.pool.name

  ip_configuration {
    name                          = "first"
    private_ip_address_allocation = "Dynamic"
    subnet_id                     = one(azurerm_virtual_network.pool.subnet).id
  }
}

resource "azurerm_virtual_network" "pool" {
  name                = var.name
  location            = "northeurope"
  resource_group_name = azurerm_resource_group.pool.name
  address_space       = ["10.8.0.0/16"]

  subnet {
    name             = "agents"
    address_prefixes = ["10.8.1.0/24"]
  }
}
