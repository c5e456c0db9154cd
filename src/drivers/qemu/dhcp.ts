// Answers DHCP on each segment that a running vm is on. Leases never end, so guests keep them without the server.
import dgram from "node:dgram";
import type { Log } from "../../runtime/log.ts";
import { answerDhcp, type Lease } from "./dhcp-message.ts";
import { LOOPBACK, type Segment } from "./networks.ts";

export interface SegmentLease extends Lease {
  segment: Segment;
  mac: string;
}

const keyOf = ({ group, port }: Segment): string => `${group}:${port}`;

export class Dhcp {
  readonly #log: Log;
  readonly #leases = new Map<string, SegmentLease[]>();
  readonly #sockets = new Map<string, dgram.Socket>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** Replaces a vm's leases, and joins or leaves segments to match. */
  set(vmId: string, leases: SegmentLease[]): void {
    if (leases.length > 0) this.#leases.set(vmId, leases);
    else this.#leases.delete(vmId);
    for (const { segment } of leases) if (!this.#sockets.has(keyOf(segment))) this.#join(segment);
    const used = new Set(this.#all().map(({ segment }) => keyOf(segment)));
    for (const key of this.#sockets.keys()) if (!used.has(key)) this.#leave(key);
  }

  #all(): SegmentLease[] {
    return [...this.#leases.values()].flat();
  }

  #join(segment: Segment): void {
    const key = keyOf(segment);
    const socket = dgram.createSocket({ type: "udp4", reuseAddr: true });
    this.#sockets.set(key, socket);
    const giveUp = (error: unknown): void => {
      this.#log.warn({ segment: key, cause: `${error}` }, "cannot answer DHCP on a Network");
      this.#leave(key);
    };
    socket.on("error", giveUp);
    socket.on("message", (frame) => {
      const reply = answerDhcp(frame, (mac) =>
        this.#all().find((lease) => lease.mac === mac && keyOf(lease.segment) === key),
      );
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

  #leave(key: string): void {
    this.#sockets.get(key)?.close();
    this.#sockets.delete(key);
  }
}
