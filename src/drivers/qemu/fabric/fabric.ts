// Keeps the host's bridges, tunnels and taps in line with its running guests. The devices are the kernel's, so guests
// go on talking without this process. A host that is alone and uses no bridge gets no device at all.

import { hash } from "node:crypto";
import ipaddr from "ipaddr.js";
import pLimit from "p-limit";
import { bridgeUseOf, type HostNetworking } from "../../../resources/networking.ts";
import type { NicSpec } from "../../../resources/vm.ts";
import { type Log, messageOf } from "../../../runtime/log.ts";
import { DhcpTap } from "./dhcp-tap.ts";
import { bridge, checkPrivileges, ip, isUp, type Links, readLinks } from "./iproute.ts";
import { ensureOverlay, setPeers } from "./overlay.ts";
import { connectTap, hostOutlet, type Outlet } from "./taps.ts";

export interface FabricOptions {
  /** The address at which other hosts reach this one, if it is known. */
  underlay?(): string | undefined;
  /** As `--allow-bridge` gives them. */
  bridges?: string[];
}

/** A guest's NIC on a bridge. */
export interface Port extends NicSpec {
  tap: string;
  hostname: string;
}

/** The letter in a device's name. */
const ROLES = { bridge: "b", tunnel: "x", guest: "t", dhcp: "d" };
const LONGEST_NAME = 15;

function segmentOf(nic: NicSpec): string {
  return bridgeUseOf(nic) ?? `#${nic.vni}`;
}

export class Fabric {
  readonly #log: Log;
  readonly #options: FabricOptions;
  readonly #prefix: string;
  /** By vm, and for those that are about to get a NIC. */
  readonly #ports = new Map<unknown, Port[]>();
  readonly #dhcp = new Map<string, DhcpTap>();
  /** The peers that each tunnel was last given. */
  readonly #flooding = new Map<string, readonly string[]>();
  readonly #exclusive = pLimit(1);
  #next: Promise<void> | undefined;
  #self: HostNetworking = { problem: "it has not been looked at yet" };
  /** Absent until the server has said. */
  #peers: readonly string[] | undefined;
  #connected = new Set<string>();
  #problems = new Map<string, string>();
  #isInUse = false;
  #isClosed = false;

  /** `folder` goes into each device's name, which tells this driver's devices from all others. */
  constructor(log: Log, folder: string, options: FabricOptions) {
    this.#log = log;
    this.#options = options;
    this.#prefix = `dr${hash("sha256", folder).slice(0, 4)}`;
  }

  async describe(): Promise<HostNetworking> {
    const underlay = this.#options.underlay?.();
    const { bridges } = this.#options;
    try {
      if (
        !underlay ||
        !ipaddr.IPv4.isValid(underlay) ||
        ["loopback", "unspecified"].includes(ipaddr.parse(underlay).range())
      )
        throw new Error("it has no IPv4 address that other hosts can reach; give it one with --underlay");
      if (this.#self.underlay === undefined) await checkPrivileges();
      this.#self = { underlay, bridges };
    } catch (error) {
      this.#self = { problem: messageOf(error), bridges };
    }
    return this.#self;
  }

  tapName(vmId: string, device: string): string {
    return this.#name("guest", hash("sha256", `${vmId}/${device}`));
  }

  /** Whether the NIC belongs on a bridge. Otherwise it joins a multicast group of this host's. */
  carries(nic: NicSpec): boolean {
    if (nic.bridge !== undefined) return true;
    if (nic.vni === undefined) return false;
    return (this.#self.underlay !== undefined && !!this.#peers?.length) || this.#portsOn(segmentOf(nic)).length > 0;
  }

  atRest(): Promise<void> {
    return this.#exclusive(() => {});
  }

  isConnected(tap: string): boolean {
    return this.#connected.has(tap);
  }

  /** Returns whether these are the first, so that running guests have to move to bridges. */
  setPeers(peers: readonly string[]): boolean {
    const areFirst = !this.#peers?.length && peers.length > 0;
    this.#peers = peers;
    // An earlier run may have left devices whose guests have gone since.
    this.#isInUse ||= this.#self.underlay !== undefined && peers.length > 0;
    void this.tend();
    return areFirst;
  }

  /** Replaces the ports of a running vm. */
  set(vmId: string, ports: Port[]): void {
    const shrinks = ports.length < (this.#ports.get(vmId)?.length ?? 0);
    if (ports.length > 0) this.#ports.set(vmId, ports);
    else this.#ports.delete(vmId);
    if (shrinks) void this.tend();
  }

  /** Makes what the ports need, has QEMU make their taps, and connects those. Rejects if any of it fails. */
  async plugging(ports: Port[], makeTaps: () => Promise<void>): Promise<void> {
    if (ports.length === 0) return makeTaps();
    const check = async (): Promise<void> => {
      await this.#sync();
      for (const port of ports) {
        const problem = this.#problems.get(segmentOf(port));
        if (problem) throw new Error(`cannot join Network ${port.network}: ${problem}`);
      }
    };
    this.#ports.set(ports, ports);
    try {
      await check();
      await makeTaps();
      await check();
    } finally {
      this.#ports.delete(ports);
    }
  }

  /** Repairs and tidies. What it cannot repair shows as a port that is not connected. */
  tend(): Promise<void> {
    return this.#sync().catch((error) => this.#log.warn({ cause: messageOf(error) }, "cannot tend network devices"));
  }

  /** The guests' devices stay. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#exclusive(() => this.#stopDhcp(() => true));
  }

  #name(role: keyof typeof ROLES, tail: string | number): string {
    return `${this.#prefix}${ROLES[role]}${tail}`.slice(0, LONGEST_NAME);
  }

  #portsOn(segment: string): Port[] {
    return [...this.#ports.values()].flat().filter((port) => segmentOf(port) === segment);
  }

  /** Calls that come during one pass share the next. */
  #sync(): Promise<void> {
    this.#next ??= this.#exclusive(async () => {
      this.#next = undefined;
      this.#isInUse ||= this.#ports.size > 0;
      if (this.#isClosed || !this.#isInUse) return;
      const segments = new Set([...this.#ports.values()].flat().map(segmentOf));
      const links = await readLinks();
      const [connected, problems] = [new Set<string>(), new Map<string, string>()];
      for (const segment of segments) {
        try {
          for (const tap of await this.#wire(links, segment)) connected.add(tap);
        } catch (error) {
          problems.set(segment, messageOf(error));
        }
      }
      [this.#connected, this.#problems] = [connected, problems];
      await this.#stopDhcp((segment) => !segments.has(segment));
      await this.#removeUnused(links, segments);
    });
    return this.#next;
  }

  /** Resolves to the taps that are connected. */
  async #wire(links: Links, segment: string): Promise<string[]> {
    const ports = this.#portsOn(segment);
    const [nic] = ports;
    if (!nic) return [];
    const outlet = nic.bridge ? hostOutlet(links, nic, this.#options.bridges ?? []) : await this.#overlay(links, nic);
    const taps = [...new Set(ports.flatMap(({ tap }) => links.get(tap) ?? []))];
    for (const tap of taps) await connectTap(tap, outlet);
    await this.#serveDhcp(links, segment, outlet);
    return taps.map(({ ifname }) => ifname);
  }

  async #overlay(links: Links, { vni = 0, mtu = 0 }: NicSpec): Promise<Outlet> {
    const { underlay, problem } = this.#self;
    if (!underlay) throw new Error(problem);
    const overlay = { bridge: this.#name("bridge", vni), tunnel: this.#name("tunnel", vni), vni, mtu, underlay };
    if (await ensureOverlay(links, overlay)) this.#flooding.delete(overlay.tunnel);
    const peers = this.#peers;
    if (peers && this.#flooding.get(overlay.tunnel) !== peers) {
      await setPeers(overlay.tunnel, peers);
      this.#flooding.set(overlay.tunnel, peers);
    }
    return { bridge: overlay.bridge, mtu };
  }

  async #serveDhcp(links: Links, segment: string, outlet: Outlet): Promise<void> {
    const name = this.#name("dhcp", hash("sha256", segment));
    let tap = links.get(name);
    if (!tap || !this.#dhcp.has(segment)) {
      await this.#dhcp.get(segment)?.stop();
      const server = new DhcpTap(name, (mac) => this.#portsOn(segment).find((port) => port.mac === mac));
      this.#dhcp.set(segment, server);
      await server.started;
      tap = (await readLinks()).get(name);
    }
    if (!tap || (isUp(tap) && tap.master === outlet.bridge)) return;
    await connectTap(tap, outlet);
    // It needs only broadcasts.
    await bridge("link", "set", "dev", name, "flood", "off", "mcast_flood", "off");
  }

  async #stopDhcp(isSpare: (segment: string) => boolean): Promise<void> {
    for (const [segment, server] of this.#dhcp) {
      if (!isSpare(segment)) continue;
      this.#dhcp.delete(segment);
      await server.stop();
    }
  }

  /** A bridge with a guest's tap on it stays, even if this process has yet to learn of that guest. */
  async #removeUnused(links: Links, segments: ReadonlySet<string>): Promise<void> {
    const all = [...links.values()];
    const occupied = new Set(
      all.flatMap(({ ifname, master }) => (ifname.startsWith(this.#name("guest", "")) ? master : [])),
    );
    for (const { ifname } of all) {
      const [, vni] = new RegExp(`^${this.#prefix}[${ROLES.bridge}${ROLES.tunnel}](\\d+)$`).exec(ifname) ?? [];
      if (vni && !segments.has(`#${vni}`) && !occupied.has(this.#name("bridge", vni)))
        await ip("link", "delete", "dev", ifname);
    }
  }
}
