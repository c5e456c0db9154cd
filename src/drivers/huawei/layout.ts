// All of a cluster but its servers and disks: building it, releasing parts of it, and tearing it down.
import pLimit from "p-limit";
import type { CloudNetwork, ClusterFacts, ClusterPart } from "../../resources/cluster-link.ts";
import { ownSubnetOf } from "../../resources/kinds/cluster.ts";
import type { Built, Consent } from "../cluster-driver.ts";
import { Refused } from "../driver.ts";
import { type Backends, ensureBalancer, removeBalancers } from "./balancer.ts";
import type { Item, Subnet } from "./model.ts";
import { ensureNat, removeNat, removeNatRules } from "./nat.ts";
import { readAll } from "./paging.ts";
import { Pass, removeAll } from "./pass.ts";
import { PortGroups } from "./port-groups.ts";
import { interfaceRole, removeAddresses } from "./ports.ts";
import { ensureSegment, ensureVpc, holds, obstacleTo, type Segment, segmentRole } from "./segments.ts";
import { addressesOf, vmIdOf } from "./server-record.ts";
import type { Servers } from "./servers.ts";
import type { Site } from "./site.ts";

export class Layout {
  readonly #site: Site;
  readonly #servers: Servers;
  readonly #portGroups = new PortGroups();
  /** Two walks at once would each make what is missing. */
  readonly #alone = pLimit(1);

  constructor(site: Site, servers: Servers) {
    this.#site = site;
    this.#servers = servers;
  }

  /** Rejects if there is only one of its name with another identity, which may be a second drover's. */
  async isInCloud(): Promise<boolean> {
    const site = this.#site;
    const subnets = await readAll<Item>(site.client, {
      service: "vpc",
      route: "GET /v1/{p}/subnets",
      many: "subnets",
      paging: "marker",
    });
    if (subnets.some((subnet) => site.roleOf(subnet) !== undefined)) return true;
    const [identity] = subnets.flatMap((subnet) => site.namesakeOf(subnet) ?? []);
    if (identity === undefined) return false;
    throw new Error(
      `the project has a cluster of this name that this server does not know; to take it over, set spec.identity to "${identity}", and to make a second one, to any other word`,
    );
  }

  build(consent: Consent, afresh: boolean): Promise<Built> {
    return this.#alone(async () => {
      if (afresh) this.#site.outdateLayout();
      const pass = new Pass(this.#site, consent);
      return { facts: await pass.branch(() => this.#walk(pass)), problems: pass.problems };
    });
  }

  /** Makes it if need be, since a machine's order may come before its cluster's. */
  async segment(network?: CloudNetwork): Promise<Segment> {
    const site = this.#site;
    const obstacle = network && obstacleTo(site, network);
    if (obstacle) throw new Refused(obstacle);
    const pass = new Pass(site);
    const role = segmentRole(network);
    const hasRole = pass.hasRole(role);
    const subnet = (await site.collection("subnet").seen()).find(hasRole);
    const group = (await site.collection("group").seen()).find(hasRole);
    if (subnet?.status === "ACTIVE" && group && !site.unvetted.has(role)) return { subnet, group };
    return this.#alone(async () => ensureSegment(pass, await ensureVpc(pass), network));
  }

  release(parts: ClusterPart[]): Promise<void> {
    const site = this.#site;
    const amongst = (sort: ClusterPart["sort"]): ((item: Item) => boolean) => {
      const roleOf = (part: ClusterPart): string => (part.sort === "subnet" ? segmentRole(part) : interfaceRole(part));
      const roles = new Set(parts.filter((part) => part.sort === sort).map(roleOf));
      return (item) => roles.has(site.roleOf(item) ?? "");
    };
    return this.#alone(async () => {
      if (parts.length === 0) return;
      await removeAddresses(site, amongst("address"));
      await removeAll(site.collection("port"), amongst("port"));
      await removeAll(site.collection("group"), amongst("subnet"));
      await removeAll(site.collection("subnet"), amongst("subnet"), (subnet) => removeNatRules(site, subnet));
    });
  }

  /** A VPC of the user's bears no mark, so it is not among what is removed. */
  tearDown(): Promise<void> {
    const site = this.#site;
    return this.#alone(async () => {
      site.outdateLayout();
      await removeBalancers(site);
      await removeNat(site);
      await removeAddresses(site, () => true);
      for (const sort of ["port", "group", "subnet", "vpc"] as const) await removeAll<Item>(site.collection(sort));
    });
  }

  async #walk(pass: Pass): Promise<ClusterFacts> {
    const site = this.#site;
    const { spec, networks } = site.order;
    const vpc = await ensureVpc(pass);
    const first = await ensureSegment(pass, vpc);
    const [own, segments] = [first.subnet, [first]];
    const others = new Map<CloudNetwork, Subnet>();
    for (const network of networks.filter((each) => !obstacleTo(site, each)))
      await pass.branch(async () => {
        const segment = await ensureSegment(pass, vpc, network);
        segments.push(segment);
        others.set(network, segment.subnet);
      });
    const natAddress = await pass.branch(async () =>
      spec.natGateway ? ensureNat(pass, own, others) : void (await removeNat(site)),
    );
    const balancer = await pass.branch(async () =>
      spec.loadBalancer
        ? ensureBalancer(pass, spec.loadBalancer, own, await this.#backends())
        : void (await removeBalancers(site)),
    );
    await pass.branch(async () => this.#portGroups.ensure(pass, segments, await this.#servers.seen()));
    return { vpc, subnet: ownSubnetOf(spec), natAddress, ...balancer };
  }

  async #backends(): Promise<Backends> {
    const site = this.#site;
    const [members, strays] = [new Set(site.order.members), new Set(site.order.strays)];
    const subnets = await site.collection("subnet").seen();
    const backends: Backends = { wanted: new Map(), spared: new Set() };
    for (const { server, record } of await this.#servers.seen()) {
      const [primary] = addressesOf(server, record);
      if (!primary) continue;
      if (strays.has(vmIdOf(server))) backends.spared.add(primary.ip);
      const subnet = subnets.find((each) => holds(each, primary.ip));
      if (subnet && members.has(vmIdOf(server))) backends.wanted.set(primary.ip, { name: record.tags.name, subnet });
    }
    return backends;
  }
}
