// A Network is a multicast group on loopback, each datagram an Ethernet frame. That needs no root and no bridge.

import { hash } from "node:crypto";
import ipaddr from "ipaddr.js";
import type { NicSpec } from "../../resources/vm.ts";

export const LOOPBACK = "127.0.0.1";

/** Every vm's last NIC leads to QEMU's own TCP/IP stack and to no other guest, so all can share its address. */
export const MANAGEMENT_MAC = "52:55:64:72:76:72";

/** Ranges that a Network is unlikely to use, and far enough apart that a vm's Networks will not cover them all. */
const MANAGEMENT_RANGES = ["198.19.255.0/24", "100.127.255.0/24", "192.0.2.0/24", "203.0.113.0/24", "10.0.2.0/24"];

export interface Segment {
  group: string;
  port: number;
}

/** `scope` is the driver's real folder, which keeps apart the guests of two servers on one host. */
export function segmentOf(scope: string, namespace: string, network: string): Segment {
  const digest = hash("sha256", JSON.stringify([scope, namespace, network]), "buffer");
  // The ports lie below those that Linux hands to outgoing connections.
  return { group: `239.${digest[0]}.${digest[1]}.${digest[2]}`, port: 20_000 + (digest.readUInt16BE(3) % 10_000) };
}

export function segmentAddress({ group, port }: Segment): string {
  return `${group}:${port}`;
}

function overlap(one: string, other: string): boolean {
  const [[first, firstLength], [second, secondLength]] = [ipaddr.IPv4.parseCIDR(one), ipaddr.IPv4.parseCIDR(other)];
  return first.match(second, Math.min(firstLength, secondLength));
}

export function managementRange(nics: NicSpec[]): string {
  const range = MANAGEMENT_RANGES.find((candidate) => !nics.some(({ cidr }) => overlap(candidate, cidr)));
  if (!range) throw new Error(`the machine's Networks must leave one of ${MANAGEMENT_RANGES.join(", ")} free`);
  return range;
}
