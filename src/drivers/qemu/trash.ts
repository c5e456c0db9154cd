// Removed vms and disks. An entry is the whole folder with its tags, named for when it was removed and what it was.
import fs from "node:fs/promises";
import path from "node:path";
import type { Clock } from "../../runtime/clock.ts";
import { TRASH_KEPT_MS } from "../driver.ts";
import { type Layout, moveDurably } from "./files.ts";

export class Trash {
  readonly #layout: Layout;
  readonly #clock: Clock;

  constructor(layout: Layout, clock: Clock) {
    this.#layout = layout;
    this.#clock = clock;
  }

  async put(kind: "vm" | "disk", folder: string): Promise<void> {
    const entry = this.#layout.path("trash", `${this.#clock.now()}-${kind}-${path.basename(folder)}`);
    await fs.mkdir(path.dirname(entry), { recursive: true });
    await moveDurably(folder, entry);
  }

  async emptyExpired(): Promise<void> {
    for (const name of await this.#layout.list("trash")) {
      const removedAt = Number(/^(\d+)-(vm|disk)-/.exec(name)?.[1]);
      if (this.#clock.now() - removedAt >= TRASH_KEPT_MS) await this.#layout.discard(this.#layout.path("trash", name));
    }
  }
}
