// One agent's connection, as the server sees it.
import type { Duplex } from "node:stream";
import { ApiError } from "../../resources/api.ts";
import type { HostEnd, Orders, ServerEnd } from "../../resources/link.ts";
import { type ToAgent, type ToServer, toServer } from "../../resources/wire.ts";
import { Channel } from "../../runtime/channel.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";

/** How long a hello, or the connection for a stream, may take to come. */
const PATIENCE_MS = 30_000;

export type Greeting = ToServer & { type: "hello" };

export interface Doorkeeper {
  graceMs: number;
  /** Rejects with the reason if the host is not let in. */
  admit(greeting: Greeting): Promise<ServerEnd>;
  onBeat(): void;
  revision(): number;
}

function readMessage(message: unknown): ToServer {
  const { data, error } = toServer.safeParse(message);
  if (data) return data;
  const field = error.issues[0]?.path.join(".") || "its form";
  throw new Error(`the server cannot read a message (${field}); do server and agent run the same release?`);
}

export class RemoteHost implements HostEnd {
  readonly channel: Channel<ToAgent>;
  readonly #environment: Environment;
  readonly #door: Doorkeeper;
  readonly #awaited = new Map<string, (outcome: Duplex | Error) => void>();
  readonly #cancelDeadline: () => void;
  #greeted = false;
  #server: ServerEnd | undefined;

  constructor(environment: Environment, socket: Duplex, door: Doorkeeper) {
    this.#environment = environment;
    this.#door = door;
    this.#cancelDeadline = environment.clock.after(PATIENCE_MS, () => this.channel.close("no hello came"));
    this.channel = new Channel(socket, (message) => {
      this.#receive(message).catch((error) => this.refuse(messageOf(error)));
    });
    this.channel.closed.then(() => {
      this.#cancelDeadline();
      for (const settle of this.#awaited.values()) settle(new ApiError("ServiceUnavailable", "the host went away"));
    });
  }

  send(orders: Orders): void {
    this.channel.send({ type: "orders", orders, revision: this.#door.revision() });
  }

  openStream(...request: Parameters<HostEnd["openStream"]>): Promise<Duplex> {
    const { clock, random } = this.#environment;
    const stream = random.uuid();
    return new Promise((resolve, reject) => {
      const settle = (outcome: Duplex | Error): void => {
        cancel();
        this.#awaited.delete(stream);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      const cancel = clock.after(PATIENCE_MS, () =>
        settle(new ApiError("ServiceUnavailable", "the host did not open the stream in time")),
      );
      this.#awaited.set(stream, settle);
      this.channel.send({ type: "open", stream, request });
    });
  }

  /** Takes the connection that the agent made for a stream. `accept` is called only if that stream is awaited. */
  dialledBack(stream: string, accept: () => Duplex): boolean {
    const settle = this.#awaited.get(stream);
    if (!settle) return false;
    const socket = accept();
    this.channel.adopt(socket);
    settle(socket);
    return true;
  }

  refuse(message: string): void {
    this.channel.close(message, { type: "refused", message });
  }

  async #receive(raw: unknown): Promise<void> {
    const message = readMessage(raw);
    if (message.type === "hello" && !this.#greeted) {
      this.#greeted = true;
      this.#cancelDeadline();
      this.#server = await this.#door.admit(message);
    } else if (message.type === "hello" || !this.#server) {
      throw new Error("a connection starts with one hello");
    } else if (message.type === "report") {
      return this.#server.send(message.report);
    } else if (message.type === "cannotOpen") {
      return this.#awaited.get(message.stream)?.(new Error(message.message));
    }
    this.#door.onBeat();
    this.channel.send({ type: "heard", graceMs: this.#door.graceMs });
  }
}
