terraform {
  required_providers {
    drover = { source = "drover.local/drover/drover" }
  }
}

# Uses DROVER_SERVER and DROVER_TOKEN, or else the server that runs on this host.
provider "drover" {
  # Each configuration that shares a server needs a name of its own.
  owner = "terraform"
}

# A simulated pool runs nothing. For real guests, set driver = "qemu" and give the machine an image.
resource "drover_machine_pool" "local" {
  name   = "local"
  driver = "simulated"
  limits = { cpu = 8, memory = "16Gi" }
}

resource "drover_machine_class" "small" {
  name   = "small"
  cpu    = 1
  memory = "1Gi"
}

resource "drover_network" "lan" {
  name = "lan"
  cidr = "10.1.0.0/24"
}

resource "drover_machine" "web" {
  name   = "web-1"
  labels = { app = "web" }

  # References, unlike plain names, tell Terraform what to create first and destroy last.
  class = drover_machine_class.small.name
  pool  = drover_machine_pool.local.name

  volumes            = [{ name = "scratch", ephemeral = { size = "1Gi" } }]
  network_interfaces = [{ name = "eth0", ephemeral = { network = drover_network.lan.name } }]
}

output "pool" {
  value = drover_machine.web.status.pool
}

output "address" {
  value = drover_machine.web.status.network_interfaces[0].ip
}
