// The fake database as several servers share it: with a log to follow, and a leader whose epoch fences the others.
import { sleep } from "../../../src/runtime/clock.ts";
import { Disk } from "./disk.js";

const BATCHES_KEPT = 20;
const PATIENCE_MS = 3000;

export class SharedDisk extends Disk {
  #beats = 0;
  /** The server whose connection holds the newest epoch. */
  #holder;
  /** Each is `{ since, batch }`. */
  #log = [];

  connect(server) {
    const ask =
      (answer) =>
      async (...parameters) => {
        const isReachable = this.reaches(server);
        await sleep(server.clock, isReachable ? 1 : PATIENCE_MS);
        if (!isReachable) throw new Error("the fake database does not answer");
        return answer(...parameters);
      };
    return {
      ...super.connect(server),
      read: ask(() => ({ bodies: [...this.rows.values()], revision: this.revision })),
      tail: ask((revision) => this.#tail(revision)),
      claim: ask((seen) => this.#claim(server, seen)),
      beat: ask((epoch) => epoch === this.epoch && ++this.#beats > 0 && this.#holder === server),
      resign: () => {
        if (this.#holder === server && this.reaches(server)) this.#holder = undefined;
      },
      onNews() {},
    };
  }

  store(server, batch) {
    this.#log = [...this.#log.slice(1 - BATCHES_KEPT), { since: this.revision, batch }];
    super.store(server, batch);
  }

  #tail(revision) {
    const leader = { epoch: this.epoch, beats: this.#beats, present: this.#holder?.clock.alive ?? false };
    if (revision === this.revision) return { leader, batches: [] };
    const first = this.#log.findIndex(({ since }) => since === revision);
    return { leader, batches: first < 0 ? undefined : this.#log.slice(first).map(({ batch }) => batch) };
  }

  #claim(server, { epoch, beats }) {
    if (epoch !== this.epoch || beats !== this.#beats) return undefined;
    this.#holder = server;
    this.#beats = 0;
    return ++this.epoch;
  }
}
