// A Network that spans hosts: on each a bridge, with a VXLAN device that floods to all the others.
import fs from "node:fs/promises";
import { unlessMissing } from "../files.ts";
import { bridge, ip, isUp, type Links } from "./iproute.ts";

const VXLAN_PORT = 4789;
const VXLAN_OVERHEAD_BYTES = 50;
/** The entries for this address say where a frame goes whose receiver is not known. */
const FLOOD = "00:00:00:00:00:00";

export interface Overlay {
  bridge: string;
  tunnel: string;
  vni: number;
  mtu: number;
  underlay: string;
}

/** A device without an address still takes packets for the host's other addresses, unless it filters them. */
async function keepFromHost(device: string): Promise<void> {
  await fs.writeFile(`/proc/sys/net/ipv4/conf/${device}/rp_filter`, "1");
  await unlessMissing(fs.writeFile(`/proc/sys/net/ipv6/conf/${device}/disable_ipv6`, "1"));
}

/** Resolves to whether the tunnel is new, and so has no peers. */
export async function ensureOverlay(links: Links, overlay: Overlay): Promise<boolean> {
  const { tunnel, vni, mtu, underlay } = overlay;
  const carrier = [...links.values()].find(({ addr_info }) => addr_info?.some(({ local }) => local === underlay));
  if (!carrier) throw new Error(`no device of this host has the underlay address ${underlay}`);
  if (carrier.mtu < mtu + VXLAN_OVERHEAD_BYTES) {
    const most = carrier.mtu - VXLAN_OVERHEAD_BYTES;
    throw new Error(`${carrier.ifname} has an MTU of ${carrier.mtu}, so the Network's mtu must be at most ${most}`);
  }
  if (!links.has(overlay.bridge))
    await ip("link", "add", "name", overlay.bridge, "type", "bridge", "mcast_snooping", 0);
  if (!isUp(links.get(overlay.bridge))) {
    await keepFromHost(overlay.bridge);
    await ip("link", "set", "dev", overlay.bridge, "arp", "off", "up");
  }
  const old = links.get(tunnel);
  const isWhole = isUp(old) && old?.master === overlay.bridge;
  if (isWhole && old.mtu === mtu && old.linkinfo?.info_data?.local === underlay) return false;
  if (old) await ip("link", "delete", "dev", tunnel);
  await ip(
    "link",
    "add",
    "name",
    tunnel,
    "mtu",
    mtu,
    "type",
    "vxlan",
    "id",
    vni,
    "local",
    underlay,
    "dstport",
    VXLAN_PORT,
  );
  await keepFromHost(tunnel);
  await ip("link", "set", "dev", tunnel, "master", overlay.bridge, "up");
  return true;
}

export async function setPeers(tunnel: string, peers: readonly string[]): Promise<void> {
  const entries: Array<{ mac: string; dst?: string }> = JSON.parse(await bridge("-json", "fdb", "show", "dev", tunnel));
  for (const { mac, dst } of entries)
    if (mac === FLOOD && dst && !peers.includes(dst)) await bridge("fdb", "delete", FLOOD, "dev", tunnel, "dst", dst);
  for (const peer of peers)
    if (!entries.some(({ mac, dst }) => mac === FLOOD && dst === peer))
      await bridge("fdb", "append", FLOOD, "dev", tunnel, "dst", peer);
}
