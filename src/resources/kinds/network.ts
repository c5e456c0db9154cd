import ipaddr from "ipaddr.js";
import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { field } from "../field.ts";
import { defineKind } from "../kind.ts";

function isSubnet(cidr: string): boolean {
  if (!ipaddr.IPv4.isValidCIDRFourPartDecimal(cidr)) return false;
  const [address, prefixLength] = ipaddr.IPv4.parseCIDR(cidr);
  const start = ipaddr.IPv4.networkAddressFromCIDR(cidr);
  return prefixLength >= 8 && prefixLength <= 30 && address.toString() === start.toString();
}

export const Network = defineKind({
  kind: "Network",
  plural: "networks",
  shortNames: ["net"],
  namespaced: true,
  description: "A private segment on which machines reach each other.",
  spec: z.strictObject({
    cidr: field(
      z
        .string()
        .refine(isSubnet, "must be an IPv4 range from /8 to /30 given by its first address, such as 10.1.0.0/16"),
      "Range that addresses come from. Its first host address is kept for a gateway.",
      { change: "immutable" },
    ),
    egress: field(z.boolean().default(false), "Lets guests reach the outside, and the host, through NAT.", {
      change: "restart",
    }),
  }),
  status: z.object({}),
  privileged: ({ egress }) => egress,
  columns: (network) => ({
    CIDR: network.spec.cidr,
    Egress: network.spec.egress ? "yes" : "no",
    ...readyColumns(network),
  }),
});
