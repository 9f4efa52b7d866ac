# Networks, load balancing, private endpoints and DNS.

provider "azurerm" {
  features {}
}

variable "revision" {
  description = "Raise it to change in place every resource that can be changed."
  type        = number
  default     = 1
}

resource "azurerm_resource_group" "main" {
  name     = "networking"
  location = "westeurope"
  tags     = { revision = var.revision }
}

resource "azurerm_virtual_network" "hub" {
  name                = "hub"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.0.0.0/16"]
  tags                = { revision = var.revision }
}

resource "azurerm_virtual_network" "spoke" {
  name                = "spoke"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  address_space       = ["10.1.0.0/16"]
}

resource "azurerm_virtual_network_peering" "main" {
  name                      = "to-spoke"
  resource_group_name       = azurerm_resource_group.main.name
  virtual_network_name      = azurerm_virtual_network.hub.name
  remote_virtual_network_id = azurerm_virtual_network.spoke.id
  allow_forwarded_traffic   = var.revision > 1
}

resource "azurerm_subnet" "main" {
  name                 = "main"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.hub.name
  address_prefixes     = ["10.0.1.0/24"]
  service_endpoints    = var.revision > 1 ? ["Microsoft.Storage"] : []
}

resource "azurerm_subnet" "delegated" {
  name                 = "delegated"
  resource_group_name  = azurerm_resource_group.main.name
  virtual_network_name = azurerm_virtual_network.hub.name
  address_prefixes     = ["10.0.2.0/24"]

  delegation {
    name = "apps"

    service_delegation {
      name    = "Microsoft.Web/serverFarms"
      actions = ["Microsoft.Network/virtualNetworks/subnets/action"]
    }
  }
}

resource "azurerm_network_security_group" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_network_security_rule" "main" {
  name                        = "https"
  resource_group_name         = azurerm_resource_group.main.name
  network_security_group_name = azurerm_network_security_group.main.name
  priority                    = 100 + var.revision
  direction                   = "Inbound"
  access                      = "Allow"
  protocol                    = "Tcp"
  source_port_range           = "*"
  destination_port_range      = "443"
  source_address_prefix       = "*"
  destination_address_prefix  = "*"
}

resource "azurerm_subnet_network_security_group_association" "main" {
  subnet_id                 = azurerm_subnet.main.id
  network_security_group_id = azurerm_network_security_group.main.id
}

resource "azurerm_route_table" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }
}

resource "azurerm_route" "main" {
  name                = "out"
  resource_group_name = azurerm_resource_group.main.name
  route_table_name    = azurerm_route_table.main.name
  address_prefix      = "10.${var.revision + 1}.0.0/16"
  next_hop_type       = "VnetLocal"
}

resource "azurerm_subnet_route_table_association" "main" {
  subnet_id      = azurerm_subnet.main.id
  route_table_id = azurerm_route_table.main.id
}

resource "azurerm_public_ip" "main" {
  for_each            = toset(["gateway", "balancer"])
  name                = each.key
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  allocation_method   = "Static"
  sku                 = "Standard"
  tags                = { revision = var.revision }
}

resource "azurerm_nat_gateway" "main" {
  name                    = "main"
  resource_group_name     = azurerm_resource_group.main.name
  location                = azurerm_resource_group.main.location
  idle_timeout_in_minutes = 4 + var.revision
}

resource "azurerm_nat_gateway_public_ip_association" "main" {
  nat_gateway_id       = azurerm_nat_gateway.main.id
  public_ip_address_id = azurerm_public_ip.main["gateway"].id
}

resource "azurerm_subnet_nat_gateway_association" "main" {
  subnet_id      = azurerm_subnet.main.id
  nat_gateway_id = azurerm_nat_gateway.main.id
}

resource "azurerm_network_interface" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  tags                = { revision = var.revision }

  ip_configuration {
    name                          = "inner"
    subnet_id                     = azurerm_subnet.main.id
    private_ip_address_allocation = "Dynamic"
  }
}

resource "azurerm_network_interface_security_group_association" "main" {
  network_interface_id      = azurerm_network_interface.main.id
  network_security_group_id = azurerm_network_security_group.main.id
}

resource "azurerm_lb" "main" {
  name                = "main"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  sku                 = "Standard"
  tags                = { revision = var.revision }

  frontend_ip_configuration {
    name                 = "front"
    public_ip_address_id = azurerm_public_ip.main["balancer"].id
  }
}

resource "azurerm_lb_backend_address_pool" "main" {
  name            = "servers"
  loadbalancer_id = azurerm_lb.main.id
}

resource "azurerm_network_interface_backend_address_pool_association" "main" {
  network_interface_id    = azurerm_network_interface.main.id
  ip_configuration_name   = "inner"
  backend_address_pool_id = azurerm_lb_backend_address_pool.main.id
}

resource "azurerm_lb_probe" "main" {
  name            = "health"
  loadbalancer_id = azurerm_lb.main.id
  port            = 8000 + var.revision
}

resource "azurerm_lb_rule" "main" {
  name                           = "https"
  loadbalancer_id                = azurerm_lb.main.id
  frontend_ip_configuration_name = "front"
  protocol                       = "Tcp"
  frontend_port                  = 443
  backend_port                   = 8000 + var.revision
  probe_id                       = azurerm_lb_probe.main.id
  backend_address_pool_ids       = [azurerm_lb_backend_address_pool.main.id]
  disable_outbound_snat          = true
}

resource "azurerm_lb_nat_rule" "main" {
  name                           = "ssh"
  resource_group_name            = azurerm_resource_group.main.name
  loadbalancer_id                = azurerm_lb.main.id
  frontend_ip_configuration_name = "front"
  protocol                       = "Tcp"
  frontend_port                  = 2200 + var.revision
  backend_port                   = 22
}

resource "azurerm_lb_nat_pool" "main" {
  name                           = "consoles"
  resource_group_name            = azurerm_resource_group.main.name
  loadbalancer_id                = azurerm_lb.main.id
  frontend_ip_configuration_name = "front"
  protocol                       = "Tcp"
  frontend_port_start            = 5000
  frontend_port_end              = 5010 + var.revision
  backend_port                   = 22
}

resource "azurerm_lb_outbound_rule" "main" {
  name                    = "out"
  loadbalancer_id         = azurerm_lb.main.id
  protocol                = "Tcp"
  backend_address_pool_id = azurerm_lb_backend_address_pool.main.id
  idle_timeout_in_minutes = 4 + var.revision

  frontend_ip_configuration {
    name = "front"
  }
}

resource "azurerm_dns_zone" "main" {
  name                = "shop.example"
  resource_group_name = azurerm_resource_group.main.name
  tags                = { revision = var.revision }
}

resource "azurerm_dns_a_record" "main" {
  name                = "www"
  resource_group_name = azurerm_resource_group.main.name
  zone_name           = azurerm_dns_zone.main.name
  ttl                 = 300 * var.revision
  records             = [azurerm_public_ip.main["balancer"].ip_address]
}

resource "azurerm_dns_cname_record" "main" {
  name                = "store"
  resource_group_name = azurerm_resource_group.main.name
  zone_name           = azurerm_dns_zone.main.name
  ttl                 = 300 * var.revision
  record              = "www.shop.example"
}

resource "azurerm_dns_txt_record" "main" {
  name                = "@"
  resource_group_name = azurerm_resource_group.main.name
  zone_name           = azurerm_dns_zone.main.name
  ttl                 = 300 * var.revision

  record {
    value = "v=spf1 -all"
  }
}

resource "azurerm_private_dns_zone" "main" {
  name                = "privatelink.blob.core.windows.net"
  resource_group_name = azurerm_resource_group.main.name
  tags                = { revision = var.revision }
}

resource "azurerm_private_dns_a_record" "main" {
  name                = "inner"
  resource_group_name = azurerm_resource_group.main.name
  zone_name           = azurerm_private_dns_zone.main.name
  ttl                 = 300 * var.revision
  records             = [azurerm_network_interface.main.private_ip_address]
}

resource "azurerm_private_dns_zone_virtual_network_link" "main" {
  name                  = "hub"
  resource_group_name   = azurerm_resource_group.main.name
  private_dns_zone_name = azurerm_private_dns_zone.main.name
  virtual_network_id    = azurerm_virtual_network.hub.id
  tags                  = { revision = var.revision }
}

resource "azurerm_private_endpoint" "main" {
  name                = "blobs"
  resource_group_name = azurerm_resource_group.main.name
  location            = azurerm_resource_group.main.location
  subnet_id           = azurerm_subnet.main.id
  tags                = { revision = var.revision }

  private_service_connection {
    name                           = "blobs"
    private_connection_resource_id = "${azurerm_resource_group.main.id}/providers/Microsoft.Storage/storageAccounts/elsewhere"
    subresource_names              = ["blob"]
    is_manual_connection           = false
  }

  private_dns_zone_group {
    name                 = "default"
    private_dns_zone_ids = [azurerm_private_dns_zone.main.id]
  }
}

resource "azurerm_lb_backend_address_pool" "addresses" {
  name            = "addresses"
  loadbalancer_id = azurerm_lb.main.id
}

resource "azurerm_lb_backend_address_pool_address" "main" {
  name                    = "first"
  backend_address_pool_id = azurerm_lb_backend_address_pool.addresses.id
  virtual_network_id      = azurerm_virtual_network.hub.id
  ip_address              = "10.0.1.${10 + var.revision}"
  # azurerm 3 takes no lock for an address, and a rule's write of the whole balancer would drop it.
  depends_on = [azurerm_lb_rule.main, azurerm_lb_nat_rule.main, azurerm_lb_nat_pool.main, azurerm_lb_outbound_rule.main]
}
