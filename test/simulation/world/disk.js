// The fake database that all servers of a run share, and each server's connection to it.
import { sleep } from "../../../src/runtime/clock.ts";
import { Record } from "./record.js";

export class Disk {
  rows = new Map();
  revision = 0;
  epoch = 0;
  /** One of DISK_FAULTS, which is to strike an append. */
  fault;
  /** How many appends pass before that. */
  faultAfter = 0;
  isDown = false;
  #world;

  constructor(world) {
    this.#world = world;
  }

  backup() {
    const { rows, revision, epoch } = this;
    return { rows: new Map(rows), revision, epoch, record: this.#world.record.copy() };
  }

  /** Without a backup, the database is empty. */
  restore({ record, ...contents } = { rows: new Map(), revision: 0, epoch: 0, record: new Record() }) {
    Object.assign(this, contents);
    this.#world.replaceRecord(record);
  }

  reaches(server) {
    return !this.isDown && !server.isCutFromDisk;
  }

  /** What a server's store is opened on. */
  connect(server) {
    return { load: () => this.#load(server), append: (...call) => this.#append(server, ...call), async close() {} };
  }

  async #load(server) {
    await sleep(server.clock, 1);
    if (!this.reaches(server)) throw new Error("the fake disk is down");
    server.unstored = [];
    return { bodies: [...this.rows.values()], revision: this.revision, epoch: ++this.epoch };
  }

  async #append(server, batch, epoch) {
    const world = this.#world;
    const latencyMs = () => world.dice.between(0, world.settings.diskMs);
    await sleep(server.clock, latencyMs());
    const fault = this.faultAfter-- > 0 ? undefined : this.fault;
    if (fault) {
      this.fault = undefined;
      world.count(`fault: ${fault}`);
    }
    if (fault === FREEZE) {
      server.clock.freeze();
      world.mendLater(() => server.clock.thaw(), world.dice.between(3000, 12_000));
      await sleep(server.clock, 0);
    }
    if (epoch !== this.epoch) world.count("seen: append of a deposed leader refused");
    const isStored = epoch === this.epoch && this.reaches(server) && !FAILS_BEFORE.includes(fault);
    if (isStored) this.store(server, batch);
    if (CRASHES.includes(fault)) world.crashServer(server);
    await sleep(server.clock, latencyMs());
    if (!isStored || (fault && fault !== FREEZE)) throw new Error("the fake disk failed");
  }

  store(server, batch) {
    for (const [index, id] of batch.ids.entries()) {
      if (batch.bodies[index]) this.rows.set(id, batch.bodies[index]);
      else this.rows.delete(id);
    }
    this.revision = batch.revision;
    this.#world.stored(server, batch);
  }
}

export const FREEZE = "freeze with an append under way";
const CRASHES = ["crash just before an append", "crash just after an append"];
const FAILS_BEFORE = ["append lost", CRASHES[0]];
export const DISK_FAULTS = [...CRASHES, FREEZE, "append lost", "append stored, reply lost"];
