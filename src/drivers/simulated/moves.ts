// Moving a simulated vm. Its records take the same steps as a real one's bytes, and any step can be the last.
import type { Duplex } from "node:stream";
import type { Arrival, DiskSpec, VmTags } from "../../resources/vm.ts";
import { type Clock, sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Departure, Mover } from "../driver.ts";
import type { Entry, SimulatedVm } from "./driver.ts";
import type { Journal } from "./journal.ts";

/** One line of JSON each way in turn. A message with `refusal` ends the conversation. */
class Conversation {
  readonly #peer: Duplex;
  readonly #chunks: AsyncIterator<string>;

  constructor(peer: Duplex) {
    this.#peer = peer;
    this.#chunks = peer.setEncoding("utf8")[Symbol.asyncIterator]();
  }

  say(message: object): void {
    this.#peer.write(`${JSON.stringify(message)}\n`);
  }

  async hear<T>(): Promise<T> {
    let line = "";
    while (!line.endsWith("\n")) {
      const { done, value } = await this.#chunks.next().catch(() => ({ done: true, value: "" }));
      if (done) throw new Error("the connection to the other host was lost");
      line += value;
    }
    const message = JSON.parse(line);
    if (message.refusal) throw new Error(message.refusal);
    return message;
  }
}

export class SimulatedMover implements Mover {
  readonly #clock: Clock;
  readonly #journal: Journal<Entry>;

  constructor(clock: Clock, journal: Journal<Entry>) {
    this.#clock = clock;
    this.#journal = journal;
  }

  async send(id: string, { live, disks }: Departure, peer: Duplex): Promise<void> {
    const conversation = new Conversation(peer);
    this.#change(id, { transit: { direction: "out", disks } });
    await this.#save();
    conversation.say(this.#vm(id));
    await conversation.hear();
    if (live && !this.#vm(id).running) throw new Error("the guest has stopped");
    this.#change(id, live ? { paused: true } : { running: undefined });
    await this.#save();
    const entries = [id, ...disks].map((each) => this.#journal.entries.get(each));
    if (entries.includes(undefined)) throw new Error("one of its disks has vanished");
    conversation.say(entries);
    await conversation.hear();
  }

  async receive({ tags, config }: Arrival, peer: Duplex): Promise<void> {
    const conversation = new Conversation(peer);
    const transit = { direction: "in" as const, disks: config.disks.map(({ id }) => id) };
    try {
      const { nics } = await conversation.hear<SimulatedVm>();
      if ([tags.id, ...transit.disks].some((id) => this.#journal.entries.has(id)))
        throw new Error("the other host has the vm or one of its disks already");
      this.#journal.set(tags.id, { vm: { tags, nics, transit } });
      await this.#save();
      conversation.say({});
      const [{ vm }, ...disks] = await conversation.hear<[{ vm: SimulatedVm }, ...Entry[]]>();
      for (const [index, id] of transit.disks.entries()) this.#journal.set(id, disks[index]);
      this.#retag(config.disks);
      this.#journal.set(tags.id, { vm: { ...vm, tags, transit } });
      await this.#save();
      conversation.say({});
    } catch (error) {
      conversation.say({ refusal: messageOf(error) });
      throw error;
    }
  }

  async claim(tags: VmTags, disks: DiskSpec[]): Promise<void> {
    this.#retag(disks);
    this.#change(tags.id, { tags, transit: undefined, paused: undefined });
  }

  #retag(disks: DiskSpec[]): void {
    for (const { id, pool } of disks) {
      const disk = this.#journal.entries.get(id)?.disk;
      if (disk) this.#journal.set(id, { disk: { ...disk, tags: { ...disk.tags, pool } } });
    }
  }

  #vm(id: string): SimulatedVm {
    const vm = this.#journal.entries.get(id)?.vm;
    if (!vm) throw new Error("the vm has vanished");
    return vm;
  }

  #change(id: string, change: Partial<SimulatedVm>): void {
    this.#journal.set(id, { vm: { ...this.#vm(id), ...change } });
  }

  async #save(): Promise<void> {
    await this.#journal.flush();
    await sleep(this.#clock, 0);
  }
}
