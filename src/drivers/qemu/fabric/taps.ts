// Puts a tap on a bridge. QEMU makes each tap, which therefore goes when its QEMU does.

import { hash } from "node:crypto";
import { bridgeUseOf, mayUseBridge } from "../../../resources/networking.ts";
import type { NicSpec } from "../../../resources/vm.ts";
import { bridge, ip, isUp, type Link, type Links } from "./iproute.ts";

export interface Outlet {
  bridge: string;
  mtu: number;
  vlan?: number;
}

/** Throws unless the NIC may use its bridge, and can. drover changes no setting of a bridge that is not its own. */
export function hostOutlet(links: Links, nic: NicSpec, allowed: readonly string[]): Outlet {
  const { bridge: name = "", vlan, mtu = 0 } = nic;
  const use = bridgeUseOf(nic) ?? "";
  if (!mayUseBridge(allowed, use)) throw new Error(`this host was not started with --allow-bridge ${use}`);
  const link = links.get(name);
  if (link?.linkinfo?.info_kind !== "bridge") throw new Error(`this host has no bridge ${name}`);
  if (vlan !== undefined && !link.linkinfo.info_data?.vlan_filtering)
    throw new Error(`bridge ${name} does not tell VLANs apart; it needs vlan_filtering 1`);
  if (link.mtu < mtu) throw new Error(`bridge ${name} has an MTU of ${link.mtu}, below the Network's ${mtu}`);
  return { bridge: name, mtu: link.mtu, vlan };
}

export async function connectTap(tap: Link, { bridge: master, mtu, vlan }: Outlet): Promise<void> {
  if (isUp(tap) && tap.master === master) return;
  const device = ["dev", tap.ifname];
  // A bridge takes the lowest address and MTU among its ports, and must keep its own.
  const address = `fe${hash("sha256", tap.ifname).slice(0, 10).replace(/../g, ":$&")}`;
  await ip("link", "set", ...device, "down", "address", address, "mtu", mtu, "master", master);
  if (vlan !== undefined) {
    const [port] = JSON.parse(await bridge("-json", "vlan", "show", ...device));
    for (const { vlan: other } of port?.vlans ?? []) await bridge("vlan", "delete", ...device, "vid", other);
    await bridge("vlan", "add", ...device, "vid", vlan, "pvid", "untagged");
  }
  // A kernel without IPv6 refuses this, and needs it no more.
  await ip("link", "set", ...device, "addrgenmode", "none").catch(() => {});
  await ip("link", "set", ...device, "up");
}
