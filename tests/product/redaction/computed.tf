# Two instances of a module that computes its secrets.

provider "azurerm" {
  features {}
}

variable "size" {
  default = "Standard_B1s"
}

variable "token" {
  default   = "Planted-t0ken-of-the-pool"
  sensitive = true
}

module "machine" {
  for_each = { build = var.size, deploy = "Standard_B1s" }
  source   = "./machine"
  name     = each.key
  size     = each.value
  token    = var.token
}
