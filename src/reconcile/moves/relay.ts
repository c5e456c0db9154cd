// Agents take no connections, so the bytes of a move pass through the server. It joins two streams and reads nothing.
import type { Duplex } from "node:stream";
import type { HostEnd } from "../../resources/link.ts";
import type { MoveTarget } from "../../resources/vm.ts";
import { messageOf } from "../../runtime/log.ts";
import { WorkQueue } from "../../runtime/work-queue.ts";
import type { Store } from "../../store/store.ts";
import type { Change } from "../../store/view.ts";
import type { Context } from "../controller.ts";
import { arrivalOf } from "../link/orders.ts";
import { advanceMachine } from "../machine/advance.ts";
import { activePlacement, Hosts, Machines, type Placement, type StoredMachine, withInternal } from "../tables.ts";
import { copiesByHost, failed, isCopying, type MovingMachine, targetOf } from "./steps.ts";

/** How long the old host has to say how a copy went, once its stream has closed. */
const LAST_WORD_MS = 10_000;
const PROGRESS_EVERY_MS = 2000;

interface Attempt {
  to: number;
  streams: Duplex[];
  bytes: number;
  failure?: { at: number; cause: string };
}

function isReadyToSend({ internal }: MovingMachine): boolean {
  return internal.observed?.move?.stage === "ready" && internal.observed.revision === internal.wanted?.revision;
}

export class Relay {
  readonly #context: Context;
  readonly #store: Store;
  readonly #hostEndOf: (host: string) => HostEnd | undefined;
  readonly #attempts = new Map<string, Attempt>();
  readonly #queue: WorkQueue<string>;

  constructor(context: Context, store: Store, hostEndOf: (host: string) => HostEnd | undefined) {
    this.#context = context;
    this.#store = store;
    this.#hostEndOf = hostEndOf;
    this.#queue = new WorkQueue(context, {
      handle: (key) => this.#attend(key),
      onError: (machine, error) => context.log.warn({ machine, cause: messageOf(error) }, "a move was not attended to"),
    });
    store.onWrite((changes) => {
      for (const { kind, key, before, after } of changes as Change<StoredMachine>[])
        if (kind === Machines.kind && (isCopying(before) || isCopying(after))) this.#queue.add(key);
    });
    store.onReload(() => {
      for (const key of this.#attempts.keys()) this.#queue.add(key);
      // The write that was lost may be the one that ended a move.
      for (const { metadata } of store.head.all(Hosts)) this.hostConnected(metadata.name);
    });
  }

  /** Takes up the moves that an earlier server, or an earlier connection of this host, left under way. */
  hostConnected(host: string): void {
    for (const key of this.#store.head.keys(copiesByHost, host)) this.#queue.add(key);
  }

  close(): void {
    this.#queue.stop();
    for (const key of this.#attempts.keys()) this.#drop(key);
  }

  #attend(key: string): void {
    const machine = this.#store.head.get(Machines, key);
    if (!isCopying(machine) || this.#attempts.get(key)?.to !== machine.internal.move.to) this.#drop(key);
    if (!isCopying(machine) || !(this.#attempts.has(key) || isReadyToSend(machine))) return;
    const { failure, bytes } = this.#attempts.get(key) ?? this.#begin(key, machine);
    const leftMs = failure ? failure.at - this.#context.clock.elapsed() : PROGRESS_EVERY_MS;
    if (failure && leftMs <= 0) {
      this.#store.write((draft) =>
        advanceMachine(draft, failed(draft, machine, failure.cause, this.#context), this.#context),
      );
      return;
    }
    this.#queue.addAfter(key, leftMs);
    const { move } = machine.internal;
    const now = this.#context.clock.now();
    if (bytes === 0 || now < (move.progress?.at ?? 0) + PROGRESS_EVERY_MS) return;
    const counted = withInternal<StoredMachine>(machine, { move: { ...move, progress: { bytes, at: now } } });
    this.#store.write((draft) => advanceMachine(draft, counted, this.#context));
  }

  #begin(key: string, machine: MovingMachine): Attempt {
    const attempt: Attempt = { to: machine.internal.move.to, streams: [], bytes: 0 };
    this.#attempts.set(key, attempt);
    const fail = (cause: string, afterMs: number): void => {
      attempt.failure ??= { cause, at: this.#context.clock.elapsed() + afterMs };
      for (const stream of attempt.streams) stream.destroy();
      this.#queue.add(key);
    };
    const open = async ({ host, driver, vmId }: Placement, target: MoveTarget): Promise<Duplex> => {
      const stream = await this.#hostEndOf(host)?.openStream(driver, vmId, target);
      if (!stream) throw new Error(`host ${host} is not connected`);
      attempt.streams.push(stream.on("error", () => {}));
      if (this.#attempts.get(key) !== attempt) throw new Error("the move has ended");
      return stream;
    };
    const join = async (): Promise<void> => {
      const receiver = await open(targetOf(machine), { to: "receive", ...arrivalOf(machine) });
      const sender = await open(activePlacement(machine) as Placement, { to: "send", placement: attempt.to });
      const broken = (): void => fail("the connection between the hosts was lost", LAST_WORD_MS);
      if (sender.destroyed || receiver.destroyed) return broken();
      sender.pipe(receiver).pipe(sender);
      sender.on("close", broken).on("data", (chunk: Buffer) => {
        attempt.bytes += chunk.length;
      });
      // What the receiver said last may still be on its way to the sender.
      receiver.on("close", () => (receiver.readableEnded ? undefined : broken()));
    };
    join().catch((error) => fail(messageOf(error), 0));
    return attempt;
  }

  #drop(key: string): void {
    for (const stream of this.#attempts.get(key)?.streams ?? []) stream.destroy();
    this.#attempts.delete(key);
  }
}
