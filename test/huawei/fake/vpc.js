// The fake's VPC service: VPCs, subnets, security groups, ports and public addresses.
import { byFields } from "./project.js";
import {
  addressAt,
  checkName,
  checkTags,
  fieldsOf,
  insist,
  isIn,
  isWithin,
  keyedTags,
  prefixOf,
  starredTags,
} from "./refusal.js";

const BAD = "VPC.0002";
const PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

export function activeSubnet(project, id, code) {
  const subnet = project.find("subnet", id);
  return insist(subnet?.status === "ACTIVE" && subnet, 400, code, "there is no such subnet, or it is not ready");
}

/** The first two addresses of a subnet and its last three are the cloud's own. */
export function addPort(project, subnet, { ip, ...fields }) {
  const taken = new Set(project.all("port", { network_id: subnet.id }).map((port) => port.fixed_ips[0].ip_address));
  const reserved = [0, 1, -3, -2, -1].map((place) => addressAt(subnet.cidr, place));
  insist(
    !ip || (isIn(ip, subnet.cidr) && !reserved.includes(ip)),
    400,
    BAD,
    "the subnet does not give out that address",
  );
  insist(!taken.has(ip), 409, "VPC.0701", "the address is in use");
  for (let place = 2; !ip; place++) if (!taken.has(addressAt(subnet.cidr, place))) ip = addressAt(subnet.cidr, place);
  insist(!reserved.includes(ip), 409, "VPC.0701", "the subnet is full");
  for (const id of fields.security_groups ?? []) project.get("group", id);
  const tail = project.serial().toString(16).padStart(6, "0");
  return project.add("port", {
    name: "",
    status: "DOWN",
    device_id: "",
    security_groups: [],
    ...fields,
    network_id: subnet.id,
    mac_address: `fa:16:3e${tail.replace(/../g, ":$&")}`,
    fixed_ips: [{ subnet_id: subnet.neutron_subnet_id, ip_address: ip }],
  });
}

export function removePort(project, port) {
  for (const eip of project.all("eip", { port_id: port.id })) unbind(eip);
  project.remove("port", port);
}

export function freeEip(project, id, code) {
  const eip = project.find("eip", id);
  return insist(eip?.status === "DOWN" && eip, 400, code, "there is no such public address, or it is not free");
}

export function unbind(eip) {
  if (eip) Object.assign(eip, { status: "DOWN", port_id: undefined });
}

function addRule(project, fields) {
  return project.add("rule", { ethertype: "IPv4", action: "allow", priority: 1, enabled: true, ...fields });
}

export const vpcRoutes = {
  "POST /v1/{p}/vpcs"(project, { body }) {
    const { tags, ...fields } = fieldsOf(body.vpc, BAD, "name cidr", "description tags");
    checkName(fields.name, BAD);
    checkTags(starredTags(tags), BAD);
    insist(PRIVATE.some((range) => isWithin(fields.cidr, range)) && prefixOf(fields.cidr) <= 28, 400, BAD, "bad cidr");
    insist(project.all("vpc", { name: fields.name }).length === 0, 400, "VPC.0115", "the name is taken");
    project.checkQuota("vpc", 409, "VPC.0114");
    const vpc = project.add("vpc", { description: "", ...fields, status: "CREATING", _tags: tags });
    project.later(() => Object.assign(vpc, { status: "OK" }));
    return { vpc };
  },
  "GET /v1/{p}/vpcs": (project, { query }) => ({
    vpcs: project.page(project.listed("vpc", query, byFields("id")), query).shown,
  }),
  "GET /v1/{p}/vpcs/{id}": (project, _, id) => ({ vpc: project.get("vpc", id) }),
  "DELETE /v1/{p}/vpcs/{id}"(project, _, id) {
    insist(project.all("subnet", { vpc_id: id }).length === 0, 409, "VPC.0104", "the VPC has subnets");
    project.remove("vpc", project.get("vpc", id));
  },

  "POST /v1/{p}/subnets"(project, { body }) {
    const { tags, ...fields } = fieldsOf(body.subnet, BAD, "name cidr vpc_id gateway_ip", "description dnsList tags");
    const { name, cidr, vpc_id, gateway_ip } = fields;
    checkName(name, BAD);
    checkTags(starredTags(tags), BAD);
    const vpc = project.get("vpc", vpc_id);
    insist(vpc.status === "OK", 400, BAD, "the VPC is not ready");
    insist(isWithin(cidr, vpc.cidr) && prefixOf(cidr) <= 28 && isIn(gateway_ip, cidr), 400, BAD, "bad cidr");
    for (const other of project.all("subnet", { vpc_id }))
      insist(!isWithin(cidr, other.cidr) && !isWithin(other.cidr, cidr), 400, "VPC.0204", "the range is taken");
    const made = { description: "", dnsList: [], ...fields, status: "UNKNOWN", neutron_subnet_id: project.newId() };
    const subnet = project.add("subnet", { ...made, _tags: tags });
    project.later(() => Object.assign(subnet, { status: "ACTIVE" }));
    return { subnet };
  },
  "GET /v1/{p}/subnets": (project, { query }) => ({
    subnets: project.page(project.listed("subnet", query, byFields("vpc_id")), query).shown,
  }),
  "GET /v1/{p}/subnets/{id}"(project, _, id) {
    const subnet = project.get("subnet", id);
    insist(!subnet._going, 500, "VPC.0202", "querying the subnet failed");
    return { subnet };
  },
  "DELETE /v1/{p}/vpcs/{vpc}/subnets/{id}"(project, _, vpc, id) {
    const subnet = project.get("subnet", id);
    insist(subnet.vpc_id === vpc && !subnet._going, 400, BAD, "the subnet cannot be deleted");
    insist(project.all("port", { network_id: id }).length === 0, 500, "VPC.0209", "the subnet is in use");
    insist(project.all("snat", { network_id: id }).length === 0, 500, "VPC.0208", "the subnet is in use");
    Object.assign(subnet, { status: "UNKNOWN", _going: true });
    project.later(() => project.remove("subnet", subnet));
  },

  "POST /v3/{p}/vpc/security-groups"(project, { body }) {
    const fields = fieldsOf(body.security_group, BAD, "name", "description tags");
    checkName(fields.name, BAD);
    checkTags(keyedTags(fields.tags), BAD);
    project.checkQuota("group", 409, "VPC.0604");
    const group = project.add("group", { description: "", tags: [], ...fields });
    const security_group_rules = ["IPv4", "IPv6"].flatMap((ethertype) => [
      addRule(project, { security_group_id: group.id, ethertype, direction: "ingress", remote_group_id: group.id }),
      addRule(project, { security_group_id: group.id, ethertype, direction: "egress" }),
    ]);
    return { security_group: { ...group, security_group_rules } };
  },
  "GET /v3/{p}/vpc/security-groups": (project, { query }) =>
    project.pageWithInfo("security_groups", project.listed("group", query, byFields("id name description")), query),
  "DELETE /v3/{p}/vpc/security-groups/{id}"(project, _, id) {
    const isUsed = project.all("port").some((port) => port.security_groups.includes(id));
    insist(!isUsed, 409, "VPC.0606", "the security group is in use");
    project.remove("group", project.get("group", id));
    for (const rule of project.all("rule", { security_group_id: id })) project.remove("rule", rule);
  },
  "POST /v3/{p}/vpc/security-group-rules"(project, { body }) {
    const optional = "ethertype protocol multiport remote_ip_prefix remote_group_id description action";
    const fields = fieldsOf(body.security_group_rule, BAD, "security_group_id direction", optional);
    project.get("group", fields.security_group_id);
    insist(!(fields.remote_ip_prefix && fields.remote_group_id), 400, BAD, "a rule has one remote");
    insist(!fields.multiport || /^\d+([-,]\d+)*$/.test(fields.multiport), 400, BAD, "bad multiport");
    const { description: _, ...meaning } = fields;
    const isTwin = (rule) => ["protocol", "multiport"].every((name) => rule[name] === fields[name]);
    insist(!project.all("rule", meaning).some(isTwin), 409, "VPC.0602", "the rule exists");
    return { security_group_rule: addRule(project, fields) };
  },
  "GET /v3/{p}/vpc/security-group-rules": (project, { query }) =>
    project.pageWithInfo("security_group_rules", project.listed("rule", query, byFields("security_group_id")), query),
  "DELETE /v3/{p}/vpc/security-group-rules/{id}": (project, _, id) => project.remove("rule", project.get("rule", id)),

  "POST /v1/{p}/ports"(project, { body }) {
    const {
      network_id,
      fixed_ips = [],
      ...fields
    } = fieldsOf(body.port, BAD, "network_id", "name fixed_ips security_groups");
    const subnet = activeSubnet(project, network_id, BAD);
    const [{ ip_address: ip, subnet_id = subnet.neutron_subnet_id } = {}] = fixed_ips;
    insist(subnet_id === subnet.neutron_subnet_id && /^[-\w]{0,255}$/.test(fields.name ?? ""), 400, BAD, "bad port");
    return { port: addPort(project, subnet, { ...fields, ip }) };
  },
  "GET /v1/{p}/ports": (project, { query }) => ({
    ports: project.page(project.listed("port", query, byFields("id name network_id device_id")), query).shown,
  }),
  "GET /v1/{p}/ports/{id}": (project, _, id) => ({ port: project.get("port", id) }),
  "PUT /v1/{p}/ports/{id}"(project, { body }, id) {
    const fields = fieldsOf(body.port, BAD, "", "name security_groups");
    for (const group of fields.security_groups ?? []) project.get("group", group);
    return { port: Object.assign(project.get("port", id), fields) };
  },
  "DELETE /v1/{p}/ports/{id}"(project, _, id) {
    insist(!project.get("port", id).device_id, 409, "VPC.0702", "the port is in use");
    removePort(project, project.get("port", id));
  },

  "POST /v1/{p}/publicips"(project, { body }) {
    const fields = fieldsOf(body.publicip, BAD, "type", "alias");
    const bandwidth = fieldsOf(body.bandwidth, BAD, "share_type name size", "charge_mode");
    for (const name of [fields.alias ?? "none", bandwidth.name]) checkName(name, BAD);
    project.checkQuota("eip", 409, "VPC.0521");
    // On loopback, so that nothing that a test connects to can be anywhere else.
    const public_ip_address = addressAt("127.77.0.0/16", project.serial());
    const publicip = project.add("eip", { ...fields, public_ip_address, status: "PENDING_CREATE" });
    project.later(() => unbind(publicip));
    return { publicip };
  },
  "GET /v1/{p}/publicips": (project, { query }) => ({
    publicips: project.page(project.listed("eip", query, byFields("id port_id")), query).shown,
  }),
  "GET /v1/{p}/publicips/{id}": (project, _, id) => ({ publicip: project.get("eip", id) }),
  "PUT /v1/{p}/publicips/{id}"(project, { body }, id) {
    const publicip = project.get("eip", id);
    const { port_id } = fieldsOf(body.publicip, BAD, "", "port_id");
    if (!port_id) {
      insist(publicip.port_id || publicip.status === "DOWN", 409, "VPC.0517", "the address is held by a service");
      unbind(publicip);
      return { publicip };
    }
    freeEip(project, id, BAD);
    insist(project.all("eip", { port_id }).length === 0, 409, "VPC.0510", "the port has a public address");
    return { publicip: Object.assign(publicip, { status: "ACTIVE", port_id: project.get("port", port_id).id }) };
  },
  "DELETE /v1/{p}/publicips/{id}"(project, _, id) {
    const eip = project.get("eip", id);
    insist(eip.status !== "ELB", 500, "VPC.0516", "the address is held by a load balancer");
    insist(eip.status === "DOWN" || eip.status === "ERROR", 409, "VPC.0517", "the address is in use");
    project.remove("eip", eip);
  },
};
