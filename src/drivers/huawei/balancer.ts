// The load balancer: for each port a listener, a pool with its health monitor, and the members.
import type { ClusterFacts } from "../../resources/cluster-link.ts";
import type { ClusterSpec } from "../../resources/kinds/cluster.ts";
import type { Collection } from "./collection.ts";
import { means } from "./errors.ts";
import type { Balancer, Item, Items, Subnet } from "./model.ts";
import { type Pass, removeAll } from "./pass.ts";
import type { Site } from "./site.ts";

const MOST_MEMBERS_A_CALL = 200;
const ROLES = { public: "public-lb", internal: "internal-lb" };

type BalancerSpec = NonNullable<ClusterSpec["loadBalancer"]>;

export interface Backends {
  /** By address. */
  wanted: Map<string, { name: string; subnet: Subnet }>;
  /** Addresses that are neither added nor removed. */
  spared: Set<string>;
}

/** Two zones that can be used together, the pools' own if possible. */
async function zonesFor({ client, order }: Site): Promise<string[]> {
  type Reply = { availability_zones: Array<Array<{ code: string; state?: string }>> };
  const reply = await client.call<Reply>({ service: "elb", route: "GET /v3/{p}/elb/availability-zones" });
  const used = Object.values(order.pools).map(({ zone }) => zone);
  const weight = (zones: string[]): number => zones.filter((zone) => used.includes(zone)).length;
  const [best = []] = reply.availability_zones
    .map((set) => set.filter(({ state = "ACTIVE" }) => state === "ACTIVE").map(({ code }) => code))
    .sort((one, other) => weight(other) - weight(one) || other.length - one.length);
  return best.sort((one, other) => weight([other]) - weight([one])).slice(0, 2);
}

function removeListeners(
  site: Site,
  balancer: Item,
  matches?: (listener: Items["listener"]) => boolean,
): Promise<void> {
  return removeAll(site.collection("listener", balancer.id), matches, (listener) => removePools(site, listener));
}

/** Without a listener, all that bear the mark. */
function removePools(site: Site, listener?: Item): Promise<void> {
  return removeAll(site.collection("pool", listener?.id), undefined, async (pool) => {
    await removeAll(site.collection("member", pool.id));
    await removeAll(site.collection("monitor", pool.id));
  });
}

/** All but the one with the role that is kept. */
export async function removeBalancers(site: Site, kept?: string): Promise<void> {
  const isSpare = (item: Item): boolean => site.roleOf(item) !== kept;
  await removeAll(site.collection("balancer"), isSpare, async (balancer) => {
    await removeListeners(site, balancer);
    // A pool outlives a listener that someone has deleted.
    site.collection("pool").outdate();
    await removePools(site);
  });
  await removeAll(site.collection("eip"), (eip) => site.roleOf(eip) === ROLES.public && isSpare(eip));
}

async function ensureMembers(pass: Pass, pool: Item, port: number, { wanted, spared }: Backends): Promise<void> {
  const members = pass.site.collection("member", pool.id);
  const missing = new Map(wanted);
  const [path, ofMembers] = ["loadBalancer.members", true as const];
  for (const member of await members.whole()) {
    const { address, protocol_port } = member;
    if ((protocol_port === port && missing.delete(address)) || spared.has(address)) continue;
    if (pass.mayRemove(`the member ${address}:${protocol_port}`, path, { ofMembers })) await members.remove(member);
  }
  const added = [...missing]
    .filter(([address, { name }]) => pass.mayAdd(`the member ${address}:${port} (${name})`, path, { ofMembers }))
    .map(([address, { subnet }]) => ({ address, protocol_port: port, subnet_cidr_id: subnet.neutron_subnet_id }));
  while (added.length > 0) {
    const some = added.splice(0, MOST_MEMBERS_A_CALL);
    if (some.length === 1 || !(await addTogether(members, pool, some)))
      for (const member of some) await members.create(member);
  }
}

/** Resolves to false if the endpoint lacks that call. */
async function addTogether(members: Collection<Items["member"]>, pool: Item, added: object[]): Promise<boolean> {
  const change = { route: "POST /v3/{p}/elb/pools/{id}/members/batch-add", ids: [pool.id], body: { members: added } };
  try {
    const reply = await members.send<{ members: Array<Items["member"]> }>(change);
    for (const member of reply.members) members.made(member);
    return true;
  } catch (error) {
    if (!means(error, "noSuchApi")) throw error;
    return false;
  }
}

async function ensurePort(pass: Pass, balancer: Balancer, vpc_id: string, port: number): Promise<Item> {
  const { site } = pass;
  const listeners = site.collection("listener", balancer.id);
  const [name, path] = [site.nameFor(`port-${port}`), "loadBalancer.ports"];
  const listener = await pass.ensure(listeners, {
    what: `the listener of port ${port}`,
    path,
    matches: ({ protocol_port }) => protocol_port === port,
    create: () => listeners.create({ name, loadbalancer_id: balancer.id, protocol: "TCP", protocol_port: port }),
  });
  const pools = site.collection("pool", listener.id);
  const method = { protocol: "TCP", lb_algorithm: "ROUND_ROBIN", type: "instance" };
  const pool = await pass.ensure(pools, {
    what: `the pool of port ${port}`,
    path,
    create: () => pools.create({ name, listener_id: listener.id, vpc_id, ...method }),
  });
  const monitors = site.collection("monitor", pool.id);
  await pass.branch(() =>
    pass.ensure(monitors, {
      what: `the health monitor of port ${port}`,
      path,
      create: () => monitors.create({ name, pool_id: pool.id, type: "TCP", delay: 5, timeout: 3, max_retries: 2 }),
    }),
  );
  return pool;
}

export async function ensureBalancer(
  pass: Pass,
  spec: BalancerSpec,
  own: Subnet,
  backends: Backends,
): Promise<ClusterFacts> {
  const { site } = pass;
  const role = spec.public ? ROLES.public : ROLES.internal;
  const balancers = site.collection("balancer");
  await removeBalancers(site, role);
  const eip = spec.public
    ? await pass.address(role, "the address of its load balancer", "loadBalancer.public")
    : undefined;
  const balancer = await pass.ensure(balancers, {
    what: "its load balancer",
    path: "loadBalancer",
    matches: pass.hasRole(role),
    create: async () =>
      balancers.create({
        ...site.marked(role),
        vpc_id: own.vpc_id,
        vip_subnet_cidr_id: own.neutron_subnet_id,
        availability_zone_list: await zonesFor(site),
        publicip_ids: eip && [eip.id],
        tags: site.tags(),
      }),
  });
  if (eip && !balancer.publicips?.some(({ publicip_id }) => publicip_id === eip.id))
    pass.problems.push(
      `bind the address ${eip.public_ip_address} to its load balancer again, or delete the load balancer`,
    );
  await removeListeners(
    site,
    balancer,
    ({ protocol_port }) =>
      !spec.ports.some(({ port }) => port === protocol_port) &&
      pass.mayRemove(`a listener on port ${protocol_port}`, "loadBalancer.ports"),
  );
  for (const { port, targetPort = port } of spec.ports)
    await pass.branch(async () =>
      ensureMembers(pass, await ensurePort(pass, balancer, own.vpc_id, port), targetPort, backends),
    );
  return {
    endpoint: `${eip?.public_ip_address ?? balancer.vip_address}:${spec.ports[0]?.port}`,
    members: backends.wanted.size,
  };
}
