import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { type FieldTraits, field, ipAddress, macAddress, objectName, reference } from "../field.ts";
import { defineKind } from "../kind.ts";

/** Also written inline in a Machine, where a change must not replace the machine. */
export function interfaceSpec(traits: FieldTraits): z.ZodObject<
  {
    network: z.ZodString;
    ip: z.ZodOptional<z.ZodString>;
    mac: z.ZodOptional<z.ZodString>;
    publicIp: z.ZodOptional<z.ZodBoolean>;
    publicIpFrom: z.ZodOptional<z.ZodString>;
  },
  z.core.$strict
> {
  return z
    .strictObject({
      network: reference("Network", "Network to join.", traits),
      ip: field(ipAddress.optional(), "A fixed address. Without it, one is allocated.", traits),
      mac: field(macAddress.optional(), "A fixed MAC address. Without it, one is derived from the address.", traits),
      publicIp: field(
        z.boolean().optional(),
        "Asks for a public address, which the interface keeps from one machine to the next. It changes in place.",
      ),
      publicIpFrom: field(objectName.optional(), "Takes the public address from a PublicIP. It changes in place.", {
        refers: "PublicIP",
      }),
    })
    .refine(({ publicIp, publicIpFrom }) => !publicIp || !publicIpFrom, {
      path: ["publicIpFrom"],
      message: "cannot be set together with publicIp",
    });
}

export const NetworkInterface = defineKind({
  kind: "NetworkInterface",
  plural: "networkinterfaces",
  shortNames: ["nic", "nics"],
  namespaced: true,
  description: "An address on a Network, for one machine at a time.",
  spec: interfaceSpec({ change: "immutable" }),
  status: z.object({
    ip: field(z.string().optional(), "IPv4 address."),
    mac: field(z.string().optional(), "MAC address."),
    publicIp: field(z.string().optional(), "Public address, once a pool has given one."),
    publicNetwork: field(z.string().optional(), "NAMESPACE/NAME of the Network that a host gave it from."),
    machine: field(z.string().optional(), "Machine that holds the interface."),
  }),
  columns: (nic) => ({
    Network: nic.spec.network,
    IP: nic.status.ip,
    Public: nic.status.publicIp,
    MAC: nic.status.mac,
    Machine: nic.status.machine,
    ...readyColumns(nic),
  }),
});
