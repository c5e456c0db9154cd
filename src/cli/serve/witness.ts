// A note outside the data folder of how far the store had come. If that folder is lost or put back whole, nothing in it
// shows so, and the server's own pools could take machines whose guests run on a host that has yet to report.
import { hash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { stateFolder } from "../../client/connection.ts";
import { Hosts, Machines } from "../../reconcile/tables.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Store } from "../../store/store.ts";

const NOTE_EVERY_MS = 1000;

export class Witness {
  readonly #file: string;

  constructor(data: string) {
    this.#file = path.join(stateFolder(), "revisions", hash("sha256", data).slice(0, 16));
  }

  /** For before anything is written to the store. */
  async remembersMoreThan(store: Store): Promise<boolean> {
    return Number(await readFile(this.#file, "utf8").catch(() => "")) > store.durable.revision;
  }

  /** Keeps the note up, but only for a fleet with agents, or to take back what it said of another store. */
  async follow(clock: Clock, store: Store, isOutdated: boolean): Promise<void> {
    let isResting = false;
    let isDue = false;
    const note = (): void => {
      isDue = isResting;
      if (isResting || store.head.size(Hosts) < 2) return;
      isResting = true;
      void this.#write(store.durable.revision);
      clock.after(NOTE_EVERY_MS, () => {
        isResting = false;
        if (isDue) note();
      });
    };
    if (isOutdated) await this.#write(0);
    for (const table of [Hosts, Machines]) store.durable.watch(table, note);
  }

  /** It is one sign among several, so a server without a place for it does without. */
  #write(revision: number): Promise<void> {
    return mkdir(path.dirname(this.#file), { recursive: true, mode: 0o700 })
      .then(() => writeFile(this.#file, `${revision}\n`))
      .catch(() => {});
  }
}
