// The fake's load balancer service.
import { byFields } from "./project.js";
import { checkTags, fieldsOf, insist, isIn, keyedTags } from "./refusal.js";
import { activeSubnet, addPort, freeEip, removePort, unbind } from "./vpc.js";

const BAD = "ELB.8902";
const ZONE_SETS = [["az1", "az2"], ["az3"]];
const ids = (references) => references.map(({ id }) => id);

/** Unlike every other service, this one names a subnet by its neutron_subnet_id. */
function subnetOf(project, neutron_subnet_id) {
  return activeSubnet(project, project.all("subnet", { neutron_subnet_id })[0]?.id, BAD);
}

function checkUnused(project, sort, isChild) {
  insist(!project.all(sort).some(isChild), 409, "ELB.8907", `it still has a ${sort}`);
}

function addMember(project, poolId, given) {
  const fields = fieldsOf(given, BAD, "address protocol_port subnet_cidr_id", "name");
  const { address, protocol_port } = fields;
  const subnet = subnetOf(project, fields.subnet_cidr_id);
  insist(subnet.vpc_id === project.get("pool", poolId).vpc_id && isIn(address, subnet.cidr), 400, BAD, "bad member");
  const [old] = project.all("member", { _pool: poolId, address, protocol_port });
  const member = old ?? project.add("member", { name: "", ...fields, operating_status: "INITIAL", _pool: poolId });
  return { ...member, ret_status: old ? "existed" : "successful" };
}

function lister(sort, plural, filters) {
  return (project, { query }) => project.pageWithInfo(plural, project.listed(sort, query, filters), query);
}

export const elbRoutes = {
  "GET /v3/{p}/elb/availability-zones": () => ({
    availability_zones: ZONE_SETS.map((set) => set.map((code) => ({ code, state: "ACTIVE", protocol: ["L4", "L7"] }))),
  }),

  "POST /v3/{p}/elb/loadbalancers"(project, { body }) {
    const optional = "name description vpc_id publicip_ids l4_flavor_id tags";
    const given = fieldsOf(body.loadbalancer, BAD, "availability_zone_list vip_subnet_cidr_id", optional);
    const { publicip_ids = [], ...fields } = given;
    checkTags(keyedTags(fields.tags), BAD);
    const zones = fields.availability_zone_list;
    insist(
      zones.length > 0 && ZONE_SETS.some((set) => zones.every((zone) => set.includes(zone))),
      400,
      BAD,
      "bad zones",
    );
    const subnet = subnetOf(project, fields.vip_subnet_cidr_id);
    const eips = publicip_ids.map((id) => freeEip(project, id, BAD));
    project.checkQuota("balancer", 409, "ELB.8905");
    for (const eip of eips) eip.status = "ELB";
    const _port = addPort(project, subnet, { device_id: "elb", status: "ACTIVE" });
    const loadbalancer = project.add("balancer", {
      ...fields,
      vpc_id: subnet.vpc_id,
      vip_address: _port.fixed_ips[0].ip_address,
      provisioning_status: "ACTIVE",
      publicips: eips.map((eip) => ({ publicip_id: eip.id, publicip_address: eip.public_ip_address })),
      _port,
    });
    return { loadbalancer };
  },
  "GET /v3/{p}/elb/loadbalancers": lister("balancer", "loadbalancers", byFields("id name vpc_id")),
  "GET /v3/{p}/elb/loadbalancers/{id}": (project, _, id) => ({ loadbalancer: project.get("balancer", id) }),
  "DELETE /v3/{p}/elb/loadbalancers/{id}"(project, _, id) {
    const balancer = project.get("balancer", id);
    checkUnused(project, "listener", (listener) => ids(listener.loadbalancers).includes(id));
    balancer.provisioning_status = "PENDING_DELETE";
    project.later(() => {
      project.remove("balancer", balancer);
      removePort(project, balancer._port);
      for (const { publicip_id } of balancer.publicips) unbind(project.find("eip", publicip_id));
    });
  },

  "POST /v3/{p}/elb/listeners"(project, { body }) {
    const given = fieldsOf(body.listener, BAD, "loadbalancer_id protocol protocol_port", "name description tags");
    const { loadbalancer_id: id, ...fields } = given;
    insist(project.get("balancer", id).provisioning_status === "ACTIVE", 409, BAD, "the load balancer is busy");
    const twins = project.all("listener", { protocol_port: fields.protocol_port });
    insist(!twins.some((twin) => ids(twin.loadbalancers).includes(id)), 409, "ELB.8907", "the port is taken");
    return { listener: project.add("listener", { ...fields, loadbalancers: [{ id }], default_pool_id: null }) };
  },
  "GET /v3/{p}/elb/listeners": lister("listener", "listeners", {
    ...byFields("id name"),
    loadbalancer_id: (listener) => ids(listener.loadbalancers),
  }),
  "DELETE /v3/{p}/elb/listeners/{id}"(project, _, id) {
    checkUnused(project, "pool", (pool) => ids(pool.listeners).includes(id));
    project.remove("listener", project.get("listener", id));
  },

  "POST /v3/{p}/elb/pools"(project, { body }) {
    const given = fieldsOf(body.pool, BAD, "protocol lb_algorithm listener_id", "name description type vpc_id");
    const { listener_id, ...fields } = given;
    const listener = project.get("listener", listener_id);
    insist(!listener.default_pool_id, 409, "ELB.8907", "the listener has a pool");
    const { loadbalancers } = listener;
    const { vpc_id } = project.get("balancer", loadbalancers[0].id);
    const links = { vpc_id, loadbalancers, listeners: [{ id: listener_id }], healthmonitor_id: "" };
    const pool = project.add("pool", { ...fields, ...links });
    listener.default_pool_id = pool.id;
    return { pool };
  },
  "GET /v3/{p}/elb/pools": lister("pool", "pools", {
    ...byFields("id name vpc_id"),
    listener_id: (pool) => ids(pool.listeners),
    loadbalancer_id: (pool) => ids(pool.loadbalancers),
  }),
  "DELETE /v3/{p}/elb/pools/{id}"(project, _, id) {
    checkUnused(project, "member", ({ _pool }) => _pool === id);
    checkUnused(project, "monitor", ({ pools }) => ids(pools).includes(id));
    project.remove("pool", project.get("pool", id));
    for (const listener of project.all("listener", { default_pool_id: id })) listener.default_pool_id = null;
  },

  "POST /v3/{p}/elb/healthmonitors"(project, { body }) {
    const { pool_id, ...fields } = fieldsOf(body.healthmonitor, BAD, "pool_id type delay timeout max_retries", "name");
    const pool = project.get("pool", pool_id);
    insist(!pool.healthmonitor_id, 409, "ELB.8907", "the pool has a health monitor");
    const healthmonitor = project.add("monitor", { ...fields, pools: [{ id: pool_id }] });
    pool.healthmonitor_id = healthmonitor.id;
    return { healthmonitor };
  },
  "GET /v3/{p}/elb/healthmonitors": lister("monitor", "healthmonitors", byFields("id name")),
  "DELETE /v3/{p}/elb/healthmonitors/{id}"(project, _, id) {
    project.remove("monitor", project.get("monitor", id));
    for (const pool of project.all("pool", { healthmonitor_id: id })) pool.healthmonitor_id = "";
  },

  "POST /v3/{p}/elb/pools/{pool}/members"(project, { body }, pool) {
    const { ret_status, ...member } = addMember(project, pool, body.member);
    insist(ret_status === "successful", 409, "ELB.8907", "the member exists");
    return { member };
  },
  "POST /v3/{p}/elb/pools/{pool}/members/batch-add"(project, { body }, pool) {
    insist(body.members?.length > 0 && body.members.length <= 200, 400, BAD, "a batch has 1 to 200 members");
    return { members: body.members.map((member) => addMember(project, pool, member)) };
  },
  "GET /v3/{p}/elb/pools/{pool}/members"(project, { query }, pool) {
    const { id } = project.get("pool", pool);
    const members = project.listed("member", query, byFields("address")).filter(({ _pool }) => _pool === id);
    return project.pageWithInfo("members", members, query);
  },
  "DELETE /v3/{p}/elb/pools/{pool}/members/{id}"(project, _, pool, id) {
    insist(project.get("member", id)._pool === pool, 404, "ELB.8904", "the pool has no such member");
    project.remove("member", { id });
  },
};
