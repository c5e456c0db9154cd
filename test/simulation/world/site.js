// What one computer holds, whichever process serves it: guests that keep writing to their disks, and a driver that
// is slow and fails.
import { sleep } from "../../../src/runtime/clock.ts";
import { memoryJournal } from "../../support/simulation.js";
import { keyOf } from "./record.js";

const CHANGES = "createVm startVm stopVm removeVm ensureDisk removeDisk attachDisk detachDisk attachNic detachNic";
const LOOKS = "observeVm observeDisk inventory";

export const executes = (vm) => Boolean(vm?.running && !vm.paused);
export const partOf = (entry) => entry?.vm ?? entry?.disk;

export class Site {
  journal = memoryJournal();
  /** The odds that a call of its driver fails. */
  failing = 0;
  /** While set, its driver tells the agent of nothing. */
  isDeaf = false;
  /** Whether anything has changed since the promises were last checked. */
  hasChanged = false;
  driver;
  #world;

  /** The server's own has no name. */
  constructor(world, name, processor) {
    this.#world = world;
    this.name = name;
    this.processor = processor;
    const { set, entries } = this.journal;
    this.journal.set = (key, after) => {
      const before = entries.get(key);
      set(key, after);
      this.hasChanged = true;
      world.hostChanged({ site: this, key, before, after });
    };
  }

  /** Of one sort, "vm" or "disk", and outside the trash. */
  all(sort) {
    const found = [];
    for (const entry of this.journal.entries.values())
      if (entry[sort] && entry.trashed === undefined) found.push(entry[sort]);
    return found;
  }

  get isCopying() {
    return this.all("vm").some(({ transit }) => transit);
  }

  /** Changes an entry as nature does, so that drover is not blamed for it. */
  damage(id, entry) {
    if (entry) this.journal.entries.set(id, entry);
    else this.journal.entries.delete(id);
    this.hasChanged = true;
  }

  killGuest(vm) {
    this.damage(vm.tags.id, { vm: { ...vm, running: undefined } });
    if (this.isDeaf) this.#world.count("fault: driver event dropped");
    else this.driver.announce(vm.tags.id);
  }

  killGuests() {
    for (const vm of this.all("vm")) if (vm.running) this.killGuest(vm);
  }

  /** Each guest that runs writes a new number to each of its disks. */
  letGuestsWrite() {
    const { entries } = this.journal;
    const { written, steps } = this.#world;
    for (const { tags, running } of this.all("vm").filter(executes)) {
      for (const id of [tags.id, ...running.disks.map((disk) => disk.id)]) {
        const entry = entries.get(id);
        if (!entry) continue;
        entries.set(id, { [entry.vm ? "vm" : "disk"]: { ...partOf(entry), content: steps } });
        written.set(id, { content: steps, by: keyOf(tags) });
      }
    }
  }

  /** `clock` is that of the driver's process, so that a call under way dies with it. */
  equip(driver, clock) {
    const world = this.#world;
    const failSometimes = (when) => {
      if (!this.failing || !world.dice.chance(this.failing)) return;
      world.count(`fault: driver call fails ${when}`);
      throw new Error("the simulated driver failed");
    };
    const hamper = (part, method, takesTime) => {
      const real = part[method].bind(part);
      part[method] = async (...parameters) => {
        if (takesTime) await sleep(clock, world.dice.between(0, world.settings.driverMs));
        failSometimes("before its work");
        const result = await real(...parameters);
        if (takesTime) failSometimes("after its work");
        return result;
      };
    };
    for (const method of CHANGES.split(" ")) hamper(driver, method, true);
    for (const method of LOOKS.split(" ")) hamper(driver, method, false);
    hamper(driver.moves, "claim", true);
    hamper(driver.trash, "restore", true);
    driver.capacity = async () => ({ platform: { processor: this.processor, mostCopies: 2 } });
    this.driver = driver;
  }
}
