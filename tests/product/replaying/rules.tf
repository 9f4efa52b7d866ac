
resource "azurerm_lb_probe" "many" {
  count           = 6
  name            = "probe-${count.index}"
  loadbalancer_id = azurerm_lb.main.id
  port            = 8000 + count.index
}

resource "azurerm_lb_rule" "many" {
  count                          = 5
  name                           = "rule-${count.index}"
  loadbalancer_id                = azurerm_lb.main.id
  frontend_ip_configuration_name = "front"
  probe_id                       = azurerm_lb_probe.many[count.index].id
  protocol                       = "Tcp"
  frontend_port                  = 8000 + count.index
  backend_port                   = 8000 + count.index
}
