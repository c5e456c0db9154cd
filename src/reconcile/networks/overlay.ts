// What hosts are told so that a Network spans them: its number in each NIC, and each other's addresses.

import { hash } from "node:crypto";
import { withStatus } from "../../resources/conditions.ts";
import type { ResourceOf } from "../../resources/kind.ts";
import { specOf } from "../../resources/kind.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { bridgeUseOf, ETHERNET_MTU, type HostNetworking, OVERLAY_MTU } from "../../resources/networking.ts";
import { keyOf } from "../../resources/object.ts";
import { MachinePool, Network } from "../../resources/registry.ts";
import type { NicSpec } from "../../resources/vm.ts";
import type { Constraints, Pool } from "../../scheduler/constraints.ts";
import { type Change, type Draft, defineIndex, type View } from "../../store/view.ts";
import { driverOf, driverStamp, hostOf } from "../capacity.ts";
import { activePlacement, type Host, Hosts, type StoredMachine } from "../tables.ts";

export function networkingOf(host: Host | undefined): HostNetworking | undefined {
  return host?.drivers[QEMU_DRIVER]?.capacity?.networking;
}

export function networksAt(view: View, host: string, driver: string): Pick<Pool, "bridges" | "joinsNetworks"> {
  if (driver !== QEMU_DRIVER) return {};
  const { bridges = [], underlay } = networkingOf(view.get(Hosts, host)) ?? {};
  return { bridges, joinsNetworks: underlay !== undefined };
}

/** What a machine's next pool must offer, so that its guest goes on reaching what it reaches now. */
export function networksKeptBy(view: View, machine: StoredMachine): Pick<Constraints, "bridges" | "staysJoined"> {
  const { wanted } = machine.internal ?? {};
  const nics = wanted?.order === "keep" ? wanted.config.nics : [];
  const isJoined = networkingOf(view.get(Hosts, activePlacement(machine)?.host ?? ""))?.underlay !== undefined;
  return {
    bridges: nics.flatMap((nic) => bridgeUseOf(nic) ?? []),
    staysJoined: isJoined && nics.some(({ vni }) => vni),
  };
}

const wiredPools = defineIndex(
  MachinePool,
  (pool) => (driverOf(pool) === QEMU_DRIVER ? [hostOf(pool)] : []),
  driverStamp,
);
const hostsWithUnderlay = defineIndex(Hosts, (host) => (networkingOf(host)?.underlay ? [""] : []));

/** Every other host that could have guests. A guest's new host is thus a peer before the guest moves there. */
export function peersOf(view: View, host: string): string[] {
  const own = networkingOf(view.get(Hosts, host))?.underlay;
  if (!own) return [];
  return view
    .find(hostsWithUnderlay, "")
    .filter(({ metadata }) => view.count(wiredPools, metadata.name) > 0)
    .map((other) => networkingOf(other)?.underlay as string)
    .filter((address) => address !== own);
}

export function changesPeers({ kind, before, after }: Change): boolean {
  if (kind === Hosts.kind) return networkingOf(before as Host)?.underlay !== networkingOf(after as Host)?.underlay;
  if (kind !== MachinePool.kind) return false;
  const [old, present] = [before, after].map((pool) => pool && wiredPools.terms(pool as never)[0]);
  return old !== present;
}

const HIGHEST_VNI = 2 ** 24 - 1;

/** And all private ones under "". */
export const byVni = defineIndex(Network, ({ status }) => (status.vni ? [`${status.vni}`, ""] : []));

/** It follows from the name, so that a server that has lost its store gives running guests the number they have. */
export function vniOf(view: View, { metadata, spec, status }: ResourceOf<typeof Network>): number | undefined {
  if (spec.bridge || status.vni) return status.vni;
  let vni = (hash("sha256", keyOf(metadata), "buffer").readUInt32BE() % HIGHEST_VNI) + 1;
  while (view.count(byVni, `${vni}`) > 0) vni = (vni % HIGHEST_VNI) + 1;
  return vni;
}

export function describeIsolation(view: View, host: string): string {
  return `host ${host} cannot join it: ${networkingOf(view.get(Hosts, host))?.problem ?? "it has not said how"}`;
}

/** Why a guest on this host does not reach all of the Network's others, if it does not. */
export function isolationOf(view: View, network: ResourceOf<typeof Network>, host: string): string | undefined {
  if (!network.status.isolatedHosts?.includes(host)) return undefined;
  return `Network ${network.metadata.name} has guests on other hosts, and ${describeIsolation(view, host)}`;
}

/** What a real NIC needs besides its addresses. A Network whose turn has yet to come gets its number here. */
export function wiringOf(draft: Draft, network: ResourceOf<typeof Network>): Partial<NicSpec> {
  const { bridge, vlan, gateway, dns, mtu = bridge ? ETHERNET_MTU : OVERLAY_MTU } = specOf(Network, network);
  const vni = vniOf(draft, network);
  if (vni !== network.status.vni) draft.put(withStatus(network, { vni }));
  return { vni, bridge, vlan, mtu, gateway, dns: dns.length > 0 ? dns : undefined };
}
