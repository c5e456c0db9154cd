// The host's network devices, through iproute2.
import fs from "node:fs/promises";
import { run } from "../programs.ts";

const CAP_NET_ADMIN = 1n << 12n;

/** What `ip -json -details address show` says of a device. */
export interface Link {
  ifname: string;
  mtu: number;
  flags: string[];
  master?: string;
  linkinfo?: { info_kind?: string; info_data?: { vlan_filtering?: number; local?: string } };
  addr_info?: Array<{ local?: string }>;
}

export type Links = ReadonlyMap<string, Link>;

export function ip(...words: Array<string | number>): Promise<string> {
  return run("ip", words.map(String));
}

export function bridge(...words: Array<string | number>): Promise<string> {
  return run("bridge", words.map(String));
}

export async function readLinks(): Promise<Links> {
  const links: Link[] = JSON.parse(await ip("-json", "-details", "address", "show"));
  return new Map(links.map((link) => [link.ifname, link]));
}

/** Each device is set up last, so one that is up has all its settings. */
export function isUp(link: Link | undefined): boolean {
  return link?.flags.includes("UP") ?? false;
}

/** Whether the programs that this process starts have the capability. */
export async function hasNetAdmin(): Promise<boolean> {
  const status = await fs.readFile("/proc/self/status", "utf8");
  const inherited = process.geteuid?.() === 0 ? /^CapEff:\t(\w+)/m : /^CapAmb:\t(\w+)/m;
  return (BigInt(`0x${inherited.exec(status)?.[1] ?? 0}`) & CAP_NET_ADMIN) !== 0n;
}

export function checkTun(): Promise<void> {
  return fs.access("/dev/net/tun", fs.constants.R_OK | fs.constants.W_OK);
}

/** Rejects, with the reason, unless the programs that this process starts can make devices. */
export async function checkPrivileges(): Promise<void> {
  if (!(await hasNetAdmin())) throw new Error("drover runs there without root or an ambient CAP_NET_ADMIN");
  await checkTun().catch((cause) => {
    throw new Error("/dev/net/tun cannot be opened there", { cause });
  });
  await ip("-Version");
}
