// Keeps an agent connected to a server on another computer. Each connection starts afresh, with a hello.
import type { Duplex } from "node:stream";
import type { Orders } from "../resources/link.ts";
import {
  BEATS_PER_GRACE,
  type Claim,
  DEFAULT_GRACE_MS,
  HOSTS_PATH,
  LONGEST_RETRY_MS,
  type ToAgent,
  type ToServer,
} from "../resources/wire.ts";
import { Channel } from "../runtime/channel.ts";
import type { Environment } from "../runtime/environment.ts";
import { joinStreams } from "../runtime/join-streams.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import type { Agent } from "./agent.ts";
import { Lease } from "./lease.ts";

const HELLO_PATIENCE_MS = 30_000;
const FIRST_RETRY_MS = 100;
/** Where there are other servers to turn to, one is asked this often, and left after so many beats without a word. */
const BRISK = { beatMs: 1500, mostUnanswered: 4 };

/** What a host keeps on its own disk. */
export interface HostMemory {
  claim(): Claim;
  saw(revision: number): void;
  /** Keeps what is needed of orders when there is no server to ask. */
  note?(orders: Orders): void;
}

export interface UplinkOptions {
  host: string;
  memory: HostMemory;
  /** Opens a byte stream to a path of the server, or rejects within some seconds. */
  dial(path: string): Promise<Duplex>;
  /** Told of each failure until the server has first taken this host. */
  onJoinFailure?(error: unknown): void;
  /** Told of all the servers that share the store. */
  onServers?(urls: string[]): void;
}

export class Uplink {
  readonly #environment: Environment;
  readonly #agent: Agent;
  readonly #options: UplinkOptions;
  readonly #run: string;
  readonly #attempts: WorkQueue<"connect">;
  #channel: Channel<ToServer> | undefined;
  #beatMs = DEFAULT_GRACE_MS / BEATS_PER_GRACE;
  #hasJoined = false;
  #hasChoice = false;
  #stopped = false;
  #lastComplaint = "";

  constructor(environment: Environment, agent: Agent, options: UplinkOptions) {
    this.#environment = environment;
    this.#agent = agent;
    this.#options = options;
    this.#run = environment.random.uuid();
    const longestRetryMs = (): number => Math.min(this.#beatMs, LONGEST_RETRY_MS);
    this.#attempts = new WorkQueue<"connect">(environment, {
      handle: () => this.#connect(),
      onError: (_, error) => this.#failed(error),
      firstRetryMs: FIRST_RETRY_MS,
      get longestRetryMs(): number {
        return longestRetryMs();
      },
    });
    this.#attempts.add("connect");
  }

  stop(): void {
    this.#stopped = true;
    this.#attempts.stop();
    this.#channel?.close("the agent is stopping");
  }

  #dial(path: string): Promise<Duplex> {
    return this.#options.dial(`${HOSTS_PATH}/${this.#options.host}/${path}`);
  }

  #failed(error: unknown): void {
    const cause = messageOf(error);
    if (cause !== this.#lastComplaint) this.#environment.log.warn({ cause }, "cannot connect; trying on");
    this.#lastComplaint = cause;
    if (!this.#hasJoined) this.#options.onJoinFailure?.(error);
  }

  /** Lasts as long as one connection. It rejects if the server never took the host, so that attempts back off. */
  async #connect(): Promise<void> {
    const { clock, log } = this.#environment;
    const { memory } = this.#options;
    const socket = await this.#dial("link");
    if (this.#stopped) return void socket.destroy();
    const lease = new Lease(clock, HELLO_PATIENCE_MS);
    let welcomed = false;
    let unanswered = 0;
    let cancelTimer = (): void => {};

    const holds = (): boolean => {
      if (lease.leftMs <= 0) channel.close("the server does not answer");
      return channel.isOpen;
    };
    const ask = (message: ToServer): void => {
      lease.asked();
      channel.send(message);
    };
    const beatLater = (): void => {
      cancelTimer();
      cancelTimer = clock.after(this.#hasChoice ? Math.min(this.#beatMs, BRISK.beatMs) : this.#beatMs, () => {
        if (welcomed && this.#hasChoice && unanswered++ >= BRISK.mostUnanswered)
          channel.close("the server does not answer");
        if (!holds()) return;
        if (welcomed) ask({ type: "beat" });
        beatLater();
      });
    };
    const receive = (message: ToAgent): void => {
      unanswered = 0;
      if (message.type === "refused") channel.close(message.message);
      else if (message.type === "open") void this.#open(channel, message);
      else if (message.type === "servers") {
        this.#hasChoice = message.urls.length > 1;
        this.#options.onServers?.(message.urls);
        // The next beat may be due sooner now.
        if (welcomed) ask({ type: "beat" });
        beatLater();
      } else if (message.type === "orders") {
        memory.saw(message.revision);
        memory.note?.(message.orders);
        this.#agent.send(message.orders);
      } else if (message.type === "heard") {
        lease.answered(message.graceMs);
        if (welcomed || !holds()) return;
        welcomed = true;
        this.#joined(message.graceMs);
        this.#agent.connect({ send: (report) => channel.send({ type: "report", report }) }, holds);
        beatLater();
      }
    };
    const channel: Channel<ToServer> = new Channel(socket, (message) => holds() && receive(message as ToAgent));
    this.#channel = channel;
    beatLater();
    this.#agent.hello().then(
      (hello) => ask({ type: "hello", claim: memory.claim(), run: this.#run, hello }),
      (error) => channel.close(`cannot take the inventory: ${messageOf(error)}`),
    );

    const cause = await channel.closed;
    cancelTimer();
    if (this.#stopped) return;
    if (!welcomed) throw new Error(cause);
    log.warn({ cause }, "lost the server; guests keep running");
    this.#attempts.addAfter("connect", FIRST_RETRY_MS);
  }

  #joined(graceMs: number): void {
    this.#beatMs = graceMs / BEATS_PER_GRACE;
    this.#hasJoined = true;
    this.#lastComplaint = "";
    this.#environment.log.info({ host: this.#options.host }, "connected");
  }

  /** A stream ends with the connection that asked for it, which alone notices a network that has gone quiet. */
  async #open(channel: Channel<ToServer>, { stream, request }: ToAgent & { type: "open" }): Promise<void> {
    let local: Duplex | undefined;
    try {
      local = (await this.#agent.openStream(...request)).on("error", () => {});
      const socket = await this.#dial(`streams/${stream}`);
      channel.adopt(socket);
      joinStreams(local, socket);
    } catch (error) {
      local?.destroy();
      channel.send({ type: "cannotOpen", stream, message: messageOf(error) });
    }
  }
}
