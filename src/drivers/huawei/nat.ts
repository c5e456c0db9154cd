// The way out: one gateway, one public address, and a rule for each subnet that may use them.
import type { CloudNetwork } from "../../resources/cluster-link.ts";
import type { Subnet } from "./model.ts";
import { type Pass, removeAll } from "./pass.ts";
import { describeSegment } from "./segments.ts";
import type { Site } from "./site.ts";

const ROLE = "nat";

/** Resolves to the public address. */
export async function ensureNat(pass: Pass, own: Subnet, others: Map<CloudNetwork, Subnet>): Promise<string> {
  const { site } = pass;
  const gateways = site.collection("gateway");
  const gateway = await pass.ensure(gateways, {
    what: "its NAT gateway",
    path: "natGateway",
    matches: pass.hasRole(ROLE),
    create: () =>
      gateways.create({ ...site.marked(ROLE), router_id: own.vpc_id, internal_network_id: own.id, spec: "1" }),
  });
  const eip = await pass.address(ROLE, "the address of its NAT gateway", "natGateway.address");
  const rules = site.collection("snat", gateway.id);
  for (const [network, { id }] of [[undefined, own] as const, ...others]) {
    const [what, path] = [`the SNAT rule of ${describeSegment(network)}`, "natGateway.rules"];
    const matches = ({ network_id }: { network_id: string }): boolean => network_id === id;
    const fields = { nat_gateway_id: gateway.id, floating_ip_id: eip.id, network_id: id };
    await pass.branch(async () => {
      if (!network || network.egress)
        await pass.ensure(rules, { what, path, matches, create: () => rules.create(fields) });
      else await removeAll(rules, (rule) => matches(rule) && pass.mayRemove(what, path));
    });
  }
  return eip.public_ip_address;
}

export async function removeNatRules(site: Site, subnet: Subnet): Promise<void> {
  for (const { id } of await site.collection("gateway").whole())
    await removeAll(site.collection("snat", id), ({ network_id }) => network_id === subnet.id);
}

export async function removeNat(site: Site): Promise<void> {
  await removeAll(site.collection("gateway"), undefined, ({ id }) => removeAll(site.collection("snat", id)));
  await removeAll(site.collection("eip"), (eip) => site.roleOf(eip) === ROLE);
}
