import * as z from "zod";
import { addressNumber, holds, parseRange } from "../address-ranges.ts";
import { readyColumns } from "../columns.ts";
import { field, ipAddress } from "../field.ts";
import { defineKind } from "../kind.ts";
import { bridgeName, bridgeUseOf } from "../networking.ts";

function isSubnet(cidr: string): boolean {
  return /\/(8|9|[12]\d|30)$/.test(cidr) && parseRange(cidr) !== undefined;
}

const range = z
  .string()
  .refine(parseRange, "must be a range such as 10.1.0.10-10.1.0.50 or 10.1.0.16/28, or an address");

const spec = z.strictObject({
  cidr: field(
    z
      .string()
      .refine(isSubnet, "must be an IPv4 range from /8 to /30 given by its first address, such as 10.1.0.0/16")
      .optional(),
    "Range of the network. On a private one, its first host address is kept back. Without it, interfaces may ask for any address, and the others get one from 10.0.0.0/8.",
    { change: "immutable" },
  ),
  egress: field(z.boolean().default(false), "Lets guests reach the outside, and the host, through NAT.", {
    change: "restart",
  }),
  bridge: field(bridgeName.optional(), "A bridge of the host's to join, which --allow-bridge must allow there.", {
    change: "immutable",
  }),
  public: field(
    z.boolean().optional(),
    "Gives the public addresses of all namespaces, from allocate. It needs a bridge.",
  ),
  vlan: field(z.int().min(1).max(4094).optional(), "VLAN on that bridge. Guests see its frames untagged.", {
    change: "immutable",
  }),
  mtu: field(z.int().min(576).max(9216).optional(), "Guests' MTU: 1450 unless given, or 1500 on a bridge.", {
    change: "immutable",
  }),
  gateway: field(ipAddress.optional(), "Guests' default route, from their next start. It is never allocated."),
  dns: field(z.array(ipAddress).max(8).default([]), "Guests' name servers, from their next start."),
  allocate: field(
    z.array(range).max(64).default([]),
    "The only ranges to allocate from. Without any, a private network allocates all of cidr, and one on a bridge nothing.",
  ),
});

function checkAcrossFields(
  { cidr, bridge, vlan, gateway, allocate, public: isPublic }: z.output<typeof spec>,
  context: z.RefinementCtx,
): void {
  const refuse = (message: string, ...path: Array<string | number>): void =>
    context.addIssue({ code: "custom", path, message });
  if (vlan !== undefined && bridge === undefined) refuse("needs a bridge", "vlan");
  if (isPublic && (bridge === undefined || allocate.length === 0)) refuse("needs a bridge and allocate", "public");
  if (cidr === undefined) {
    if (bridge !== undefined) refuse("needs a cidr", "bridge");
    if (allocate.length > 0) refuse("needs a cidr", "allocate");
    return;
  }
  const whole = parseRange(cidr);
  if (!whole) return;
  const hosts = { first: whole.first + 1, last: whole.last - 1 };
  if (gateway && ipAddress.safeParse(gateway).success && !holds(hosts, addressNumber(gateway)))
    refuse("must be a host address within cidr", "gateway");
  allocate.map(parseRange).forEach((each, index) => {
    if (each && !(holds(whole, each.first) && holds(whole, each.last)))
      refuse("must lie within cidr", "allocate", index);
  });
}

export const Network = defineKind({
  kind: "Network",
  plural: "networks",
  shortNames: ["net"],
  namespaced: true,
  description:
    "A segment on which machines reach each other: a private one, or a LAN that their hosts have a bridge to.",
  spec: spec.superRefine(checkAcrossFields),
  status: z.object({
    vni: field(z.number().optional(), "Its VXLAN identifier, if it is private."),
    isolatedHosts: field(z.array(z.string()).optional(), "Hosts whose guests on it cannot reach those of other hosts."),
  }),
  privileged: (network) => network.egress || network.public === true,
  columns: (network) => ({
    CIDR: network.spec.cidr,
    Bridge: bridgeUseOf(network.spec),
    Egress: network.spec.egress ? "yes" : "no",
    ...readyColumns(network),
  }),
});
