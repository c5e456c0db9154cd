import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { field, ipAddress } from "../field.ts";
import { defineKind } from "../kind.ts";

export const PublicIP = defineKind({
  kind: "PublicIP",
  plural: "publicips",
  shortNames: [],
  namespaced: true,
  description: "An address on a public Network that outlives interfaces, for one of them at a time.",
  spec: z.strictObject({
    ip: field(ipAddress.optional(), "A fixed address among those that the Network allocates.", { change: "immutable" }),
  }),
  status: z.object({
    publicIp: field(z.string().optional(), "The address."),
    publicNetwork: field(z.string().optional(), "NAMESPACE/NAME of the Network that it is from."),
  }),
  columns: (address) => ({ IP: address.status.publicIp, ...readyColumns(address) }),
});
