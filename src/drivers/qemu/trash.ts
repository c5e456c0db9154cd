// Removed vms and disks. An entry is the whole folder with its tags, named for when it was removed and what it was.
import fs from "node:fs/promises";
import path from "node:path";
import pLimit from "p-limit";
import { TRASH_KEPT_MS, type TrashItem, type TrashOrder } from "../../resources/trash.ts";
import type { Clock } from "../../runtime/clock.ts";
import { moveDurably } from "../../runtime/durable-file.ts";
import { NOT_IN_TRASH, type Trash } from "../driver.ts";
import { readDiskIn } from "./disks.ts";
import { type Layout, unlessMissing } from "./files.ts";
import { readRecord } from "./record.ts";

const AREAS = { vm: "vms", disk: "disks" } as const;

interface Entry extends Pick<TrashOrder, "id" | "sort"> {
  folder: string;
  trashedAt: number;
}

export class QemuTrash implements Trash {
  readonly #layout: Layout;
  readonly #clock: Clock;
  readonly #exclusive = pLimit(1);

  constructor(layout: Layout, clock: Clock) {
    this.#layout = layout;
    this.#clock = clock;
  }

  async put(sort: Entry["sort"], folder: string): Promise<void> {
    const entry = this.#layout.path("trash", `${this.#clock.now()}-${sort}-${path.basename(folder)}`);
    await fs.mkdir(path.dirname(entry), { recursive: true });
    await moveDurably(folder, entry);
  }

  async list(): Promise<TrashItem[]> {
    const items: TrashItem[] = [];
    for (const { sort, folder, trashedAt } of await this.#entries()) {
      // A damaged entry must not keep its host from reporting.
      const found = await (sort === "vm" ? readRecord(folder) : readDiskIn(folder)).catch(() => undefined);
      if (found) items.push({ tags: found.tags, trashedAt, bytes: "bytes" in found ? found.bytes : undefined });
    }
    return items;
  }

  async has(id: string): Promise<boolean> {
    return (await this.#entries()).some((entry) => entry.id === id);
  }

  restore({ id, sort }: TrashOrder): Promise<void> {
    return this.undisturbed(async () => {
      const target = this.#layout.path(AREAS[sort], id);
      if (await unlessMissing(fs.stat(target))) return;
      const newest = (await this.#entries()).findLast((entry) => entry.id === id);
      if (!newest) throw new Error(NOT_IN_TRASH);
      await moveDurably(newest.folder, target);
    });
  }

  purge({ id }: TrashOrder): Promise<void> {
    return this.#discard((entry) => entry.id === id);
  }

  emptyExpired(): Promise<void> {
    return this.#discard(({ trashedAt }) => this.#clock.now() - trashedAt >= TRASH_KEPT_MS);
  }

  /** Nothing leaves the trash while `work` runs. */
  undisturbed<T>(work: () => Promise<T>): Promise<T> {
    return this.#exclusive(work);
  }

  async #discard(isDue: (entry: Entry) => boolean): Promise<void> {
    for (const { folder } of (await this.#entries()).filter(isDue)) await this.#layout.discard(folder);
  }

  /** Oldest first. */
  async #entries(): Promise<Entry[]> {
    return (await this.#layout.list("trash")).flatMap((name) => {
      const [, time, sort, id] = /^(\d+)-(vm|disk)-(.+)$/.exec(name) ?? [];
      const folder = this.#layout.path("trash", name);
      return id ? { id, sort: sort as Entry["sort"], folder, trashedAt: Number(time) } : [];
    });
  }
}
