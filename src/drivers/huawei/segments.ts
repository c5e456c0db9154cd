// A segment is a subnet with a security group of its own. Each Network in use has one, and so has the cluster itself.

import { type AddressRange, addressText, parseRange, spans } from "../../resources/address-ranges.ts";
import type { CloudNetwork } from "../../resources/cluster-link.ts";
import { type ClusterSpec, ownSubnetOf } from "../../resources/kinds/cluster.ts";
import { DEFAULT_NAMESPACE, describeRef, keyOf } from "../../resources/object.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Item, Rule, Subnet } from "./model.ts";
import type { Pass } from "./pass.ts";
import type { Site } from "./site.ts";

export interface Segment {
  subnet: Subnet;
  group: Item;
}

type RuleFields = Omit<Rule, "id">;

/** Without a network, that of the cluster's own subnet. */
export function segmentRole(network?: CloudNetwork): string {
  return network ? `net-${digestOf(keyOf(network), network.cidr)}` : "own";
}

export function holds({ cidr }: Subnet, ip: string): boolean {
  return spans(cidr, `${ip}/32`);
}

export function describeSegment(network?: CloudNetwork): string {
  return network ? describeRef({ kind: "Network", ...network }) : "the cluster";
}

/** Why the cluster can never have a subnet for the network. */
export function obstacleTo({ spec, order }: Site, network: CloudNetwork): string | undefined {
  const { cidr } = network;
  const [own, named] = [ownSubnetOf(spec), `${describeSegment(network)} (${cidr})`];
  if (!spans(spec.cidr, cidr)) return `${named} lies outside Cluster ${order.name} (${spec.cidr})`;
  if (spans(own, cidr) || spans(cidr, own)) return `${named} overlaps the subnet of Cluster ${order.name} (${own})`;
  return /\/(29|30)$/.test(cidr) ? `${named} is smaller than a /28, the cloud's smallest subnet` : undefined;
}

const starred = (site: Site): string[] => site.tags().map(({ key, value }) => `${key}*${value}`);

export async function ensureVpc(pass: Pass): Promise<string> {
  const { site } = pass;
  const { cidr, huawei } = site.spec;
  if (huawei.vpc) return huawei.vpc;
  // The cloud does not delete a VPC that has a subnet.
  const [subnet] = await site.collection("subnet").seen();
  if (subnet) return subnet.vpc_id;
  const vpcs = site.collection("vpc");
  const create = (): Promise<Item> => vpcs.create({ ...site.marked("vpc"), cidr, tags: starred(site) });
  return (await pass.ensure(vpcs, { what: "its VPC", path: "vpc", matches: pass.hasRole("vpc"), create })).id;
}

function rulesFor(spec: ClusterSpec, group: Item, network?: CloudNetwork): RuleFields[] {
  const inbound = (protocol: string, multiport: string | undefined, remote_ip_prefix: string): RuleFields => ({
    direction: "ingress",
    ethertype: "IPv4",
    protocol,
    multiport,
    remote_ip_prefix,
  });
  const isHere = (name: string): boolean =>
    !!network && keyOf(network) === (name.includes("/") ? name : `${DEFAULT_NAMESPACE}/${name}`);
  const { ports = [], namespace } = spec.loadBalancer ?? {};
  const mayHaveMembers = !network || network.namespace === namespace;
  return [
    // These are what a new group comes with.
    ...["IPv4", "IPv6"].flatMap((ethertype) => [
      { direction: "ingress", ethertype, remote_group_id: group.id },
      { direction: "egress", ethertype },
    ]),
    ...spec.ingress
      .filter((rule) => rule.network === undefined || isHere(rule.network))
      .map(({ protocol, port, endPort, from }) =>
        inbound(protocol.toLowerCase(), endPort ? `${port}-${endPort}` : port?.toString(), from),
      ),
    // Health checks come from the load balancer's subnet.
    ...(mayHaveMembers ? ports : []).map(({ port, targetPort = port }) =>
      inbound("tcp", `${targetPort}`, ownSubnetOf(spec)),
    ),
  ];
}

/** The same for rules that mean the same, however the cloud spells "any". */
function describeRule(rule: RuleFields, group: Item): string {
  const { direction, ethertype, action, protocol, multiport, remote_group_id, enabled } = rule;
  const prefix = rule.remote_ip_prefix?.replace(/^(0\.0\.0\.0|::)\/0$/, "");
  const remote = remote_group_id === group.id ? "its own group" : remote_group_id || rule.remote_address_group_id;
  const ports = multiport === "1-65535" ? undefined : multiport;
  const words = [enabled === false && "disabled", action || "allow", ethertype || "IPv4", protocol || "all", ports];
  return [...words, direction === "ingress" ? "from" : "to", remote || prefix || "anywhere"].filter(Boolean).join(" ");
}

async function ensureRules(pass: Pass, group: Item, network?: CloudNetwork): Promise<void> {
  const rules = pass.site.collection("rule", group.id);
  const wanted = new Map(rulesFor(pass.site.spec, group, network).map((rule) => [describeRule(rule, group), rule]));
  const named = (text: string): string => `the rule "${text}" of ${describeSegment(network)}`;
  for (const rule of await rules.whole()) {
    const text = describeRule(rule, group);
    if (!wanted.delete(text) && pass.mayRemove(named(text), "ingress", { actual: text })) await rules.remove(rule);
  }
  for (const [text, rule] of wanted)
    if (pass.mayAdd(named(text), "ingress", { declared: text }))
      await rules.create({ security_group_id: group.id, ...rule });
}

export async function ensureSegment(pass: Pass, vpc: string, network?: CloudNetwork): Promise<Segment> {
  const { site } = pass;
  const [subnets, groups] = [site.collection("subnet"), site.collection("group")];
  const [role, cidr] = [segmentRole(network), network?.cidr ?? ownSubnetOf(site.spec)];
  const gateway_ip = addressText((parseRange(cidr) as AddressRange).first + 1);
  const dnsList = network?.dns?.length ? network.dns : site.spec.dns;
  const subnet = await pass.ensure(subnets, {
    what: `the subnet of ${describeSegment(network)}`,
    path: "subnet",
    matches: pass.hasRole(role),
    create: () => subnets.create({ ...site.marked(role), vpc_id: vpc, cidr, gateway_ip, dnsList, tags: starred(site) }),
  });
  const group = await pass.ensure(groups, {
    what: `the security group of ${describeSegment(network)}`,
    path: "securityGroup",
    matches: pass.hasRole(role),
    async create() {
      site.unvetted.add(role);
      const made: Item & { security_group_rules?: Rule[] } = await groups.create({
        ...site.marked(role),
        tags: site.tags(),
      });
      const rules = site.collection("rule", made.id);
      if (!made.security_group_rules) rules.doubt();
      for (const rule of made.security_group_rules ?? []) rules.made(rule);
      return made;
    },
  });
  await ensureRules(pass, group, network);
  site.unvetted.delete(role);
  return { subnet, group };
}
