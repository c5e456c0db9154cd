// DHCP (RFC 2131) in whole Ethernet frames: as much as it takes to tell a known NIC its one address.

import ipaddr from "ipaddr.js";
import type { NicSpec } from "../../resources/vm.ts";

export interface Lease extends Pick<NicSpec, "ip" | "cidr" | "bridge" | "mtu" | "gateway" | "dns"> {
  hostname: string;
}

const ETHERNET_BYTES = 14;
const IP_BYTES = 20;
const UDP_BYTES = 8;
const IPV4 = 0x0800;
const UDP = 17;
const PORTS = { server: 67, client: 68 };
const SERVER_MAC = Buffer.from("525564686370", "hex");
const COOKIE = 0x63825363;
const FIELDS = { transaction: 4, flags: 10, clientIp: 12, yourIp: 16, clientMac: 28, cookie: 236, options: 240 };
const OPTIONS = {
  pad: 0,
  mask: 1,
  router: 3,
  dns: 6,
  hostname: 12,
  mtu: 26,
  wanted: 50,
  seconds: 51,
  type: 53,
  server: 54,
  end: 255,
};
const TYPES = { discover: 1, offer: 2, request: 3, ack: 5, nak: 6 };
/** Some clients drop a message that is shorter than BOOTP's. */
const SHORTEST_MESSAGE_BYTES = 300;
/** All ones: the broadcast address, and the time of a lease that never ends. */
const ALL_ONES = Buffer.alloc(4, 0xff);

function requestIn(frame: Buffer): Buffer | undefined {
  if (frame.length < ETHERNET_BYTES + IP_BYTES + UDP_BYTES + FIELDS.options) return undefined;
  if (frame.readUInt16BE(12) !== IPV4 || frame[ETHERNET_BYTES + 9] !== UDP) return undefined;
  const udp = frame.subarray(ETHERNET_BYTES + (frame.readUInt8(ETHERNET_BYTES) & 0xf) * 4);
  const message = udp.subarray(UDP_BYTES);
  if (udp.readUInt16BE(2) !== PORTS.server || message.length < FIELDS.options) return undefined;
  return message[0] === 1 && message.readUInt32BE(FIELDS.cookie) === COOKIE ? message : undefined;
}

function optionsIn(message: Buffer): Map<number, Buffer> {
  const options = new Map<number, Buffer>();
  for (let at = FIELDS.options; at + 1 < message.length && message[at] !== OPTIONS.end; ) {
    const code = message.readUInt8(at++);
    if (code === OPTIONS.pad) continue;
    const length = message.readUInt8(at++);
    options.set(code, message.subarray(at, at + length));
    at += length;
  }
  return options;
}

/** Only the IP address is the broadcast one, so that a bridge shows the frame to nobody else. */
function frameTo(mac: Buffer, server: Buffer, message: Buffer): Buffer {
  const headers = Buffer.alloc(ETHERNET_BYTES + IP_BYTES + UDP_BYTES);
  headers.set([...mac, ...SERVER_MAC]);
  headers.writeUInt16BE(IPV4, 12);
  const ip = headers.subarray(ETHERNET_BYTES, ETHERNET_BYTES + IP_BYTES);
  ip.set([0x45, 0, 0, 0, 0, 0, 0, 0, 64, UDP, 0, 0, ...server, ...ALL_ONES]);
  ip.writeUInt16BE(IP_BYTES + UDP_BYTES + message.length, 2);
  let sum = 0;
  for (let at = 0; at < IP_BYTES; at += 2) sum += ip.readUInt16BE(at);
  ip.writeUInt16BE(0xffff - (sum % 0xffff || 0xffff), 10);
  const udp = headers.subarray(ETHERNET_BYTES + IP_BYTES);
  udp.writeUInt16BE(PORTS.server, 0);
  udp.writeUInt16BE(PORTS.client, 2);
  udp.writeUInt16BE(UDP_BYTES + message.length, 4);
  return Buffer.concat([headers, message]);
}

/** The frame that answers this one, if it is a DHCP request from a NIC that has a lease. Any bytes are safe. */
export function answerDhcp(frame: Buffer, leaseOf: (mac: string) => Lease | undefined): Buffer | undefined {
  const request = requestIn(frame);
  const mac = request?.subarray(FIELDS.clientMac, FIELDS.clientMac + 6);
  const lease = mac && leaseOf(mac.toString("hex").replace(/..(?!$)/g, "$&:"));
  if (!request || !mac || !lease) return undefined;

  const bytesOf = (address: ipaddr.IPv4): Buffer => Buffer.from(address.toByteArray());
  const ip = bytesOf(ipaddr.IPv4.parse(lease.ip));
  // A private range's first host address is given to no NIC. On a LAN, only the range's own is certain to be nobody's.
  const server = bytesOf(ipaddr.IPv4.networkAddressFromCIDR(lease.cidr));
  // Without a range a guest may have that address, and would take the server for itself.
  if (!lease.bridge && ip.readUInt32BE() !== server.readUInt32BE() + 1) server.writeUInt32BE(server.readUInt32BE() + 1);
  const asked = optionsIn(request);
  const askedType = asked.get(OPTIONS.type)?.[0];
  if (askedType !== TYPES.discover && askedType !== TYPES.request) return undefined;
  if (asked.get(OPTIONS.server)?.equals(server) === false) return undefined;
  const wanted = asked.get(OPTIONS.wanted) ?? request.subarray(FIELDS.clientIp, FIELDS.clientIp + 4);
  const type = askedType === TYPES.discover ? TYPES.offer : wanted.equals(ip) ? TYPES.ack : TYPES.nak;

  const option = (code: number, value: Buffer): number[] => [code, value.length, ...value];
  const options = [...option(OPTIONS.type, Buffer.of(type)), ...option(OPTIONS.server, server)];
  const reply = Buffer.alloc(FIELDS.options);
  if (type !== TYPES.nak) {
    reply.set(ip, FIELDS.yourIp);
    const mask = ipaddr.IPv4.subnetMaskFromPrefixLength(ipaddr.IPv4.parseCIDR(lease.cidr)[1]);
    options.push(...option(OPTIONS.mask, bytesOf(mask)), ...option(OPTIONS.seconds, ALL_ONES));
    options.push(...option(OPTIONS.hostname, Buffer.from(lease.hostname)));
    const listed = (addresses: string[]): Buffer =>
      Buffer.concat(addresses.map((each) => bytesOf(ipaddr.IPv4.parse(each))));
    if (lease.gateway && lease.gateway !== lease.ip) options.push(...option(OPTIONS.router, listed([lease.gateway])));
    if (lease.dns) options.push(...option(OPTIONS.dns, listed(lease.dns)));
    if (lease.mtu) options.push(...option(OPTIONS.mtu, Buffer.of(lease.mtu >> 8, lease.mtu & 0xff)));
  }
  reply.set([2, 1, mac.length]);
  request.copy(reply, FIELDS.transaction, FIELDS.transaction, FIELDS.transaction + 4);
  request.copy(reply, FIELDS.flags, FIELDS.flags, FIELDS.flags + 2);
  reply.set(mac, FIELDS.clientMac);
  reply.writeUInt32BE(COOKIE, FIELDS.cookie);
  const tail = Buffer.of(...options, OPTIONS.end);
  const length = Math.max(SHORTEST_MESSAGE_BYTES, reply.length + tail.length);
  return frameTo(mac, server, Buffer.concat([reply, tail], length));
}
