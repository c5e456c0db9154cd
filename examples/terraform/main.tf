terraform {
  required_providers {
    drover = { source = "drover.local/drover/drover" }
  }
}

provider "drover" {
  owner = "shop"
}

variable "web_servers" {
  type    = number
  default = 3
}

resource "drover_machine_pool" "rack" {
  for_each = toset(["a", "b"])

  name   = "rack-${each.key}"
  labels = { tier = "shop" }
  driver = "simulated"
  limits = { cpu = 16, memory = "32Gi" }
}

resource "drover_machine_class" "small" {
  name   = "small"
  cpu    = 2
  memory = "4Gi"
}

resource "drover_network" "lan" {
  name = "lan"
  cidr = "10.3.0.0/24"
}

# A standalone volume outlives the machine that holds it.
resource "drover_volume" "pgdata" {
  name = "pgdata"
  size = "20Gi"
}

resource "drover_machine" "db" {
  name               = "db"
  class              = drover_machine_class.small.name
  pool_selector      = { tier = "shop" }
  volumes            = [{ name = "data", volume = drover_volume.pgdata.name }]
  network_interfaces = [{ name = "eth0", ephemeral = { network = drover_network.lan.name } }]

  # A selector is no reference, so the order has to be stated.
  depends_on = [drover_machine_pool.rack]
}

# The database is running, with its address, before this is written.
resource "drover_secret" "web" {
  name = "web"
  string_data = {
    user-data = <<-EOT
      #cloud-config
      write_files:
        - path: /etc/shop/database
          content: ${drover_machine.db.status.network_interfaces[0].ip}
    EOT
  }
}

resource "drover_machine" "web" {
  count = var.web_servers

  name               = "web-${count.index + 1}"
  labels             = { app = "web" }
  class              = drover_machine_class.small.name
  pool_selector      = { tier = "shop" }
  network_interfaces = [{ name = "eth0", ephemeral = { network = drover_network.lan.name } }]
  user_data_from     = { secret = drover_secret.web.name, key = "user-data" }
  disposable         = true

  timeouts {
    create = "2m"
  }
}

output "web" {
  value = {
    for machine in drover_machine.web :
    machine.name => { pool = machine.status.pool, address = machine.status.network_interfaces[0].ip }
  }
}
