// Answers DHCP on each segment that it has leases for. It must read every frame that guests send, hence a thread.
import dgram from "node:dgram";
import { parentPort } from "node:worker_threads";
import { messageOf } from "../../runtime/log.ts";
import type { SegmentLease } from "./dhcp.ts";
import { answerDhcp } from "./dhcp-message.ts";
import { LOOPBACK, type Segment, segmentAddress } from "./networks.ts";

const sockets = new Map<string, dgram.Socket>();
let leases = new Map<string, SegmentLease>();

function leave(address: string): void {
  sockets.get(address)?.close();
  sockets.delete(address);
}

function join(segment: Segment): void {
  const address = segmentAddress(segment);
  const socket = dgram.createSocket({ type: "udp4", reuseAddr: true });
  sockets.set(address, socket);
  const giveUp = (error: unknown): void => {
    parentPort?.postMessage(messageOf(error));
    leave(address);
  };
  socket.on("error", giveUp);
  socket.on("message", (frame) => {
    const reply = answerDhcp(frame, (mac) => leases.get(`${address} ${mac}`));
    if (reply) socket.send(reply, segment.port, segment.group);
  });
  socket.bind(segment.port, segment.group, () => {
    try {
      socket.setMulticastInterface(LOOPBACK);
      socket.addMembership(segment.group, LOOPBACK);
    } catch (error) {
      giveUp(error);
    }
  });
}

parentPort?.on("message", (all: SegmentLease[]) => {
  leases = new Map(all.map((lease) => [`${segmentAddress(lease.segment)} ${lease.mac}`, lease]));
  const segments = new Map(all.map(({ segment }) => [segmentAddress(segment), segment]));
  for (const address of sockets.keys()) if (!segments.has(address)) leave(address);
  for (const [address, segment] of segments) if (!sockets.has(address)) join(segment);
});
