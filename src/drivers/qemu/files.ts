import fs from "node:fs/promises";
import path from "node:path";
import { flushToDisk, moveDurably } from "../../runtime/durable-file.ts";

export const PRIVATE_FOLDER = 0o700;

/** Turns "no such file" into undefined. Any other failure is not absence, and still rejects. */
export async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    // ESRCH is how /proc says it of a process that ends during the read.
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

export async function readJson<T>(file: string): Promise<T | undefined> {
  const text = await unlessMissing(fs.readFile(file, "utf8"));
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (cause) {
    throw new Error(`${file} is damaged: it does not hold JSON`, { cause });
  }
}

const AREAS = ["vms", "disks", "images", "sources", "trash", "staging"] as const;
export type Area = (typeof AREAS)[number];

/** Every vm, disk and trash entry lies two levels down, so a relative path to an image holds wherever it moves. */
export class Layout {
  readonly root: string;
  readonly #staging = new Set<string>();

  constructor(folder: string) {
    this.root = path.resolve(folder);
  }

  path(area: Area, name: string): string {
    if (!/^\w[\w.-]*$/.test(name)) throw new Error(`${JSON.stringify(name)} cannot name anything in ${area}`);
    return path.join(this.root, area, name);
  }

  async list(area: Area): Promise<string[]> {
    const names = (await unlessMissing(fs.readdir(path.join(this.root, area)))) ?? [];
    return names.filter((name) => /^\w[\w.-]*$/.test(name)).sort();
  }

  /** Lends `use` an empty folder, and removes it afterwards unless `use` has moved it. */
  async stage<T>(use: (folder: string) => Promise<T>): Promise<T> {
    for (const area of AREAS) {
      const made = await fs.mkdir(path.join(this.root, area), { recursive: true, mode: PRIVATE_FOLDER });
      if (made) await Promise.all([this.root, path.dirname(made)].map(flushToDisk));
    }
    const folder = this.path("staging", crypto.randomUUID());
    this.#staging.add(folder);
    try {
      await fs.mkdir(folder, PRIVATE_FOLDER);
      return await use(folder);
    } finally {
      await fs.rm(folder, { recursive: true, force: true });
      this.#staging.delete(folder);
    }
  }

  /** Makes a folder that appears only once `fill` has finished. */
  create(target: string, fill: (folder: string) => Promise<void>): Promise<void> {
    return this.stage(async (folder) => {
      await fill(folder);
      await flushToDisk(folder);
      await moveDurably(folder, target);
    });
  }

  /** Removes a folder in one step, so that a crash never leaves half of it in view. */
  async discard(target: string): Promise<void> {
    await this.stage((folder) => unlessMissing(moveDurably(target, path.join(folder, "discarded"))));
  }

  /** Removes what an earlier run left half made. */
  async clearStaging(): Promise<void> {
    for (const name of await this.list("staging")) {
      const folder = this.path("staging", name);
      if (!this.#staging.has(folder)) await fs.rm(folder, { recursive: true, force: true });
    }
  }
}
