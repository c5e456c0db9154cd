import fs from "node:fs/promises";
import path from "node:path";
import { flushToDisk, moveDurably } from "../../runtime/durable-file.ts";

export const PRIVATE_FOLDER = 0o700;
/** Of a volume. If that is in a volume folder, this is a link, so that the trash and removal stay one rename. */
export const DATA_FILE = "disk.qcow2";
/** A link that an operator made leads to a file that is not ours to delete. */
const LINKED_PREFIX = "drover-";
const DISCARDED = "discarded";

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

/** Removes a staging folder, and first the data in a volume folder that it or what was discarded into it links to. */
async function removeStaged(folder: string): Promise<void> {
  for (const link of [path.join(folder, DATA_FILE), path.join(folder, DISCARDED, DATA_FILE)]) {
    const target = (await unlessMissing(fs.lstat(link)))?.isSymbolicLink() && (await fs.readlink(link));
    if (target && path.basename(target).startsWith(LINKED_PREFIX)) await fs.rm(target, { force: true });
  }
  await fs.rm(folder, { recursive: true, force: true });
}

/** Every vm, disk and trash entry lies two levels down, so a relative path to an image holds wherever it moves. */
export class Layout {
  readonly root: string;
  readonly #staging = new Set<string>();

  readonly #volumeFolders: ReadonlyMap<string, string>;

  constructor(folder: string, volumeFolders: ReadonlyMap<string, string> = new Map()) {
    this.root = path.resolve(folder);
    this.#volumeFolders = volumeFolders;
  }

  get volumeFolderNames(): string[] {
    return [...this.#volumeFolders.keys()];
  }

  volumeFolder(name: string): string {
    const folder = this.#volumeFolders.get(name);
    if (!folder) throw new Error(`this host was not started with --volume-folder ${name}=DIR`);
    return folder;
  }

  /** Where to write the data of a disk that is being staged. The link comes first, so no crash strands a file. */
  async placeData(staged: string, id: string, volumeFolder: string | undefined): Promise<string> {
    const own = path.join(staged, DATA_FILE);
    if (volumeFolder === undefined) return own;
    const name = `${LINKED_PREFIX}${path.basename(this.path("disks", id))}-${path.basename(staged).slice(0, 8)}.qcow2`;
    const file = path.join(this.volumeFolder(volumeFolder), name);
    await fs.symlink(file, own);
    await flushToDisk(staged);
    return file;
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
      await removeStaged(folder);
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
    await this.stage((folder) => unlessMissing(moveDurably(target, path.join(folder, DISCARDED))));
  }

  /** Removes what an earlier run left half made. */
  async clearStaging(): Promise<void> {
    for (const name of await this.list("staging")) {
      const folder = this.path("staging", name);
      if (!this.#staging.has(folder)) await removeStaged(folder);
    }
  }
}
