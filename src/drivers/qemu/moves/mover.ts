// Moves a vm with its disks between two hosts that share no storage.
import type { Duplex } from "node:stream";
import type { Arrival, DiskSpec, VmTags } from "../../../resources/vm.ts";
import type { Clock } from "../../../runtime/clock.ts";
import type { Departure, Mover } from "../../driver.ts";
import { retagDisk } from "../disks.ts";
import type { Vm } from "../vm.ts";
import { resume } from "./migrate.ts";
import { Receiver, type Surroundings } from "./receive.ts";
import { send } from "./send.ts";
import { answer, Caller } from "./wire.ts";

export class QemuMover implements Mover {
  readonly #clock: Clock;
  readonly #around: Surroundings;

  constructor(clock: Clock, around: Surroundings) {
    this.#clock = clock;
    this.#around = around;
  }

  async send(id: string, departure: Departure, peer: Duplex): Promise<void> {
    const caller = new Caller(this.#clock, peer);
    await send(this.#around.layout, await this.#require(id), departure, caller);
  }

  receive(arrival: Arrival, peer: Duplex): Promise<void> {
    return this.#around.images.holding(async () => {
      const receiver = new Receiver(this.#around, arrival);
      await answer(this.#clock, peer, (path, stream) => receiver.handle(path, stream));
      if (!receiver.isWhole) throw new Error("the other host did not send all of the vm");
    });
  }

  /** The record changes last, so that a crash before then leads here again. */
  async claim(tags: VmTags, disks: DiskSpec[]): Promise<void> {
    const vm = await this.#require(tags.id);
    if (vm.record.transit && vm.isRunning) await resume(vm.process());
    for (const disk of disks) await retagDisk(this.#around.layout, disk);
    await vm.amend({ tags, transit: undefined });
  }

  async #require(id: string): Promise<Vm> {
    const vm = await this.#around.find(id);
    if (!vm) throw new Error("the vm has vanished");
    return vm;
  }
}
