// How the fake's servers are made, shown and deleted.
import { saleOf, VOLUME_TYPES, ZONES } from "./catalog.js";
import { addVolume } from "./evs.js";
import { checkName, checkTags, fieldsOf, insist, keyedTags } from "./refusal.js";
import { activeSubnet, addPort, freeEip, removePort, unbind } from "./vpc.js";

export const BAD = "Ecs.0005";

export const volumesOf = (project, { id }) =>
  project.all("volume").filter((each) => each.attachments[0]?.server_id === id);

export function flavorOnSale(project, id, zone) {
  const flavor = project.flavors.find((each) => each.id === id);
  insist(flavor && saleOf(flavor, zone) !== "abandon", 400, "Ecs.0029", "there is no such flavor");
  insist(saleOf(flavor, zone) !== "sellout", 400, "Ecs.0319", "the flavor is sold out");
  return { id, name: id, vcpus: flavor.vcpus, ram: `${flavor.ram}` };
}

export function checkMetadata(metadata) {
  for (const [key, value] of Object.entries(metadata))
    insist(/^[-\w:.]{1,255}$/.test(key) && typeof value === "string" && value.length <= 255, 400, BAD, "bad metadata");
}

/** Checks a NIC, and returns what plugs it in. */
export function plugFor(project, vpc, nic, groups = []) {
  const { port_id, subnet_id, ip_address: ip } = nic;
  const given = port_id && insist(project.find("port", port_id), 400, BAD, "there is no such port");
  const subnet = activeSubnet(project, given?.network_id ?? subnet_id, "Ecs.0038");
  insist(subnet.vpc_id === vpc, 400, "Ecs.0038", "the subnet is in another VPC");
  insist(!given || (given.status === "DOWN" && !given.device_id), 400, BAD, "the port is in use");
  return (server, _primary) => {
    const port =
      given ?? addPort(project, subnet, { ip, security_groups: groups.map(({ id }) => id), _implicit: true });
    return Object.assign(port, { device_id: server.id, status: "ACTIVE", _primary });
  };
}

export function unplug(project, port) {
  if (port._implicit) removePort(project, port);
  else Object.assign(port, { device_id: "", status: "DOWN" });
}

export function detach(volume) {
  Object.assign(volume, { status: "available", attachments: [] });
}

export function removeServer(project, server, { delete_volume = false, delete_publicip = false } = {}) {
  for (const volume of volumesOf(project, server)) {
    if (volume.bootable === "true" || delete_volume) project.remove("volume", volume);
    else detach(volume);
  }
  for (const port of project.all("port", { device_id: server.id })) {
    for (const eip of project.all("eip", { port_id: port.id }))
      if (delete_publicip) project.remove("eip", eip);
      else unbind(eip);
    unplug(project, port);
  }
  project.remove("server", server);
}

function checkBoot(project, { imageRef, root_volume, key_name, user_data = "" }) {
  const image = insist(
    project.images.find(({ id }) => id === imageRef),
    400,
    "Ecs.0031",
    "there is no such image",
  );
  const { volumetype, size = image.min_disk } = fieldsOf(root_volume, BAD, "volumetype", "size");
  insist(VOLUME_TYPES.includes(volumetype) && size >= image.min_disk && size <= 1024, 400, BAD, "bad root volume");
  insist(!key_name || project.find("keypair", key_name), 400, "Ecs.0314", "there is no such key pair");
  const decoded = Buffer.from(user_data, "base64");
  insist(decoded.toString("base64") === user_data && decoded.length <= 32_768, 400, BAD, "bad user data");
  return { volume_type: volumetype, size };
}

export function createServer(project, body) {
  const optional = "security_groups key_name user_data availability_zone server_tags metadata description publicip";
  const fields = fieldsOf(body.server, BAD, "name imageRef flavorRef vpcid nics root_volume", optional);
  const { name, vpcid, nics, key_name, metadata = {}, availability_zone: zone = ZONES[0] } = fields;
  const tags = keyedTags(fields.server_tags);
  checkName(name, BAD);
  checkTags(tags, BAD);
  checkMetadata(metadata);
  insist(Object.keys(metadata).length <= 10 && ZONES.includes(zone) && nics.length > 0, 400, BAD, "bad server");
  const flavor = flavorOnSale(project, fields.flavorRef, zone);
  const root = checkBoot(project, fields);
  const plugs = nics.map((nic) =>
    plugFor(project, vpcid, fieldsOf(nic, BAD, "", "subnet_id port_id ip_address"), fields.security_groups),
  );
  const eip = fields.publicip && freeEip(project, fieldsOf(fields.publicip, BAD, "id").id, BAD);
  project.checkQuota("server", 400, "Ecs.0001");
  const failure = project.failures.server?.(fields);
  insist(failure?.stage !== "request", 400, failure?.code, "the server cannot be made");
  const server = project.add("server", {
    name,
    flavor,
    key_name,
    status: "BUILD",
    image: { id: fields.imageRef },
    created: new Date(project.clock.now()).toISOString(),
    tags: tags.map((pair) => pair.join("=")),
    metadata: { ...metadata, vpc_id: vpcid, charging_mode: "0" },
    "OS-EXT-AZ:availability_zone": zone,
    "OS-EXT-STS:task_state": "spawning",
    "OS-SRV-USG:launched_at": null,
    _userData: Buffer.from(fields.user_data ?? "", "base64").toString(),
  });
  const [primary] = plugs.map((plug, index) => plug(server, index === 0));
  const work = () => {
    Object.assign(server, { status: failure ? "ERROR" : "ACTIVE", "OS-EXT-STS:task_state": null });
    if (failure && !failure.leavesError) removeServer(project, server);
    insist(!failure, 400, failure?.code, "the server could not be made");
    if (eip) Object.assign(eip, { status: "ACTIVE", port_id: primary.id });
    server["OS-SRV-USG:launched_at"] = new Date(project.clock.now()).toISOString().replace("Z", "000");
    const place = { availability_zone: zone, attachments: [{ server_id: server.id }] };
    addVolume(project, { ...root, ...place, name: `${name}-volume-0000`, status: "in-use", bootable: "true" });
  };
  return { ...project.job("ecs", work, { server_id: server.id }, project.buildSteps), serverIds: [server.id] };
}

/** Servers with their addresses and disks. */
export function shown(project, servers) {
  const grouped = (items, keyOf) =>
    items.reduce((groups, item) => groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]), new Map());
  const ports = grouped(project.all("port"), (port) => port.device_id);
  const eips = grouped(project.all("eip"), (eip) => eip.port_id);
  const volumes = grouped(project.all("volume"), (volume) => volume.attachments[0]?.server_id);
  const addressesOf = (port) => {
    const common = { version: "4", "OS-EXT-IPS:port_id": port.id, "OS-EXT-IPS-MAC:mac_addr": port.mac_address };
    const address = (addr, type) => ({ ...common, addr, primary: port._primary, "OS-EXT-IPS:type": type });
    const floating = (eips.get(port.id) ?? []).map((eip) => address(eip.public_ip_address, "floating"));
    return [address(port.fixed_ips[0].ip_address, "fixed"), ...floating];
  };
  return servers.map((server) => ({
    ...server,
    security_groups: (ports.get(server.id) ?? []).flatMap((port) => port.security_groups.map((id) => ({ id }))),
    addresses:
      server.status === "BUILD" ? {} : { [server.metadata.vpc_id]: (ports.get(server.id) ?? []).flatMap(addressesOf) },
    "os-extended-volumes:volumes_attached": (volumes.get(server.id) ?? []).map(({ id, bootable }) => ({
      id,
      bootIndex: bootable === "true" ? "0" : "-1",
      delete_on_termination: bootable,
    })),
  }));
}
