// What a machine's order and status have in addition when it is placed in a cloud.
import { withStatus } from "../../resources/conditions.ts";
import { type ResourceOf, specOf } from "../../resources/kind.ts";
import { MachineClass, Network } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { NicSpec, VmAddress, VmSize } from "../../resources/vm.ts";
import type { Draft, View } from "../../store/view.ts";
import { vmSizeOf } from "../capacity.ts";
import type { Placement, StoredInterface, StoredMachine } from "../tables.ts";
import { notePart } from "./parts.ts";
import { clusterOfPool } from "./tables.ts";

/** A named flavor comes into force together with its class's size, which may have to wait for room or for its turn. */
export function cloudSizeOf(view: View, machine: StoredMachine, placement: Placement): VmSize {
  const size = vmSizeOf(placement.size);
  const object = view.get(MachineClass, machine.spec.class);
  const spec = object && specOf(MachineClass, object);
  const { wanted } = machine.internal ?? {};
  if (spec && sameJson([spec.memory, Math.ceil(spec.cpu)], [placement.size.memory, size.cpus]))
    return { ...size, flavor: spec.huawei?.flavor };
  return { ...size, flavor: wanted?.order === "keep" ? wanted.config.size.flavor : undefined };
}

/** Also notes what the driver will make for the interface, and shows the public address that it has reported. */
export function cloudNicOf(
  draft: Draft,
  machine: StoredMachine,
  { pool, vmId }: Placement,
  nic: StoredInterface,
  network: ResourceOf<typeof Network>,
  plain: NicSpec,
): NicSpec {
  const { name, ip, cidr, device } = plain;
  const { namespace = "" } = nic.metadata;
  const { bridge, dns } = specOf(Network, network);
  const publicIp = nic.spec.publicIp || undefined;
  const cluster = clusterOfPool(draft, pool) ?? "";
  if (!bridge) notePart(draft, cluster, { sort: "subnet", namespace, name: plain.network, cidr }, vmId);
  notePart(draft, cluster, { sort: "port", namespace, name, ip }, vmId);
  if (publicIp) notePart(draft, cluster, { sort: "address", namespace, name, ip }, vmId);
  const seen = machine.internal?.observed?.addresses?.find((each) => each.name === device && each.ip === ip);
  if (seen) draft.put(withStatus(nic, { publicIp: publicIp && seen.publicIp, publicNetwork: undefined }));
  return { ...plain, bridge, publicIp, dns: dns.length > 0 ? dns : undefined };
}

/** As the cloud has them. A public address that is no longer asked for goes without a report on the vm. */
export function cloudAddressesOf({ internal }: StoredMachine, nics: NicSpec[]): VmAddress[] | undefined {
  return internal?.observed?.addresses?.map((address) =>
    nics.some(({ device, publicIp }) => device === address.name && publicIp)
      ? address
      : { ...address, publicIp: undefined },
  );
}
