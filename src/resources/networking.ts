// What the server, the scheduler and a host must agree on about Networks.
import * as z from "zod";

/** Leaves room for VXLAN's headers on ordinary Ethernet, so that a guest need not change when a second host joins. */
export const OVERLAY_MTU = 1450;
export const ETHERNET_MTU = 1500;

export const bridgeName = z.string().regex(/^\w[\w.-]{0,14}$/, "must be the name of a Linux bridge, such as br0");

export const hostNetworking = z.object({
  /** Where other hosts send it VXLAN. Absent if it cannot join Networks across hosts. */
  underlay: z.ipv4().optional(),
  /** Why it cannot. */
  problem: z.string().optional(),
  /** Those that it lets guests use. */
  bridges: z.array(z.string()).optional(),
});
export type HostNetworking = z.output<typeof hostNetworking>;

/** `br0`, or `br0:20` for a VLAN on it. */
export function bridgeUseOf({ bridge, vlan }: { bridge?: string; vlan?: number }): string | undefined {
  return bridge && (vlan === undefined ? bridge : `${bridge}:${vlan}`);
}

export function isBridgeUse(text: string): boolean {
  return bridgeName.safeParse(text.replace(/:[1-9]\d{0,3}$/, "")).success;
}

/** Allowing a bridge allows all of its VLANs. */
export function mayUseBridge(allowed: readonly string[], use: string): boolean {
  return allowed.some((each) => use === each || use.startsWith(`${each}:`));
}
