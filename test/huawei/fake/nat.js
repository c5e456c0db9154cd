// The fake's NAT service.
import { byFields } from "./project.js";
import { checkName, fieldsOf, insist } from "./refusal.js";
import { activeSubnet, addPort, freeEip, removePort, unbind } from "./vpc.js";

const BAD = "NAT.0002";

function pending(project, sort, fields) {
  const item = project.add(sort, { description: "", ...fields, status: "PENDING_CREATE" });
  project.later(() => Object.assign(item, { status: "ACTIVE" }));
  return item;
}

function retire(project, sort, item, release) {
  insist(!item.status.startsWith("PENDING"), 400, BAD, `the ${sort} is busy`);
  item.status = "PENDING_DELETE";
  project.later(() => {
    project.remove(sort, item);
    release();
  });
}

export const natRoutes = {
  "POST /v2/{p}/nat_gateways"(project, { body }) {
    const fields = fieldsOf(body.nat_gateway, BAD, "name router_id internal_network_id spec", "description");
    checkName(fields.name, BAD);
    const subnet = activeSubnet(project, fields.internal_network_id, BAD);
    insist(subnet.vpc_id === fields.router_id && /^[1-4]$/.test(fields.spec), 400, BAD, "bad gateway");
    insist(project.all("gateway", { router_id: fields.router_id }).length === 0, 400, "NAT.0012", "the VPC has one");
    const _port = addPort(project, subnet, { device_id: "nat", status: "ACTIVE" });
    return { nat_gateway: pending(project, "gateway", { ...fields, _port }) };
  },
  "GET /v2/{p}/nat_gateways": (project, { query }) => ({
    nat_gateways: project.page(project.listed("gateway", query, byFields("id name router_id")), query).shown,
  }),
  "GET /v2/{p}/nat_gateways/{id}": (project, _, id) => ({ nat_gateway: project.get("gateway", id) }),
  "DELETE /v2/{p}/nat_gateways/{id}"(project, _, id) {
    const gateway = insist(project.find("gateway", id), 400, "NAT.0105", "the gateway does not exist");
    insist(project.all("snat", { nat_gateway_id: id }).length === 0, 400, "NAT.0006", "the gateway has rules");
    retire(project, "gateway", gateway, () => removePort(project, gateway._port));
  },

  "POST /v2/{p}/snat_rules"(project, { body }) {
    const fields = fieldsOf(body.snat_rule, BAD, "nat_gateway_id floating_ip_id network_id", "description");
    const { nat_gateway_id, floating_ip_id, network_id } = fields;
    const gateway = project.get("gateway", nat_gateway_id);
    insist(gateway.status === "ACTIVE", 400, BAD, "the gateway is not ready");
    insist(activeSubnet(project, network_id, BAD).vpc_id === gateway.router_id, 400, BAD, "the subnet is elsewhere");
    insist(project.all("snat", { nat_gateway_id, network_id }).length === 0, 400, "NAT.0208", "the rule exists");
    const isShared = project.all("snat", { nat_gateway_id, floating_ip_id }).length > 0;
    const eip = isShared ? project.get("eip", floating_ip_id) : freeEip(project, floating_ip_id, BAD);
    eip.status = "ACTIVE";
    return { snat_rule: pending(project, "snat", { ...fields, floating_ip_address: eip.public_ip_address }) };
  },
  "GET /v2/{p}/snat_rules": (project, { query }) => ({
    snat_rules: project.page(project.listed("snat", query, byFields("id nat_gateway_id network_id")), query).shown,
  }),
  "GET /v2/{p}/snat_rules/{id}": (project, _, id) => ({ snat_rule: project.get("snat", id) }),
  "DELETE /v2/{p}/nat_gateways/{gateway}/snat_rules/{id}"(project, _, gateway, id) {
    const rule = project.get("snat", id);
    const { nat_gateway_id, floating_ip_id } = rule;
    insist(nat_gateway_id === gateway, 404, "NAT.0209", "the gateway has no such rule");
    retire(project, "snat", rule, () => {
      if (project.all("snat", { floating_ip_id }).length === 0) unbind(project.find("eip", floating_ip_id));
    });
  },
};
