import { stat } from "node:fs/promises";
import path from "node:path";
import type { FSWatcher } from "chokidar";
import { type Log, messageOf } from "../src/runtime/log.ts";

/** Folders to watch, each with a test for the names in it that matter. */
export type Watched = Map<string, (name: string, event: string) => boolean>;

async function identityOf(folder: string): Promise<string | undefined> {
  const found = await stat(folder).catch(() => undefined);
  return found && `${found.ino}:${found.birthtimeMs}:${folder}`;
}

/** Tells when something changes directly in a set of folders. It costs a watch for each folder, and none for a file. */
export class FolderWatch {
  readonly #log: Log;
  readonly #onChange: () => void;
  #watcher: FSWatcher | undefined;
  #covered = "";

  constructor(log: Log, onChange: () => void) {
    this.#log = log;
    this.#onChange = onChange;
  }

  /** A watch stays with a folder that is moved away, so it starts afresh when any of them has been replaced. */
  async cover(watched: Watched): Promise<void> {
    const identities = await Promise.all([...watched.keys()].map(identityOf));
    if (identities.join("\0") === this.#covered) return;
    await this.close();
    this.#covered = identities.join("\0");
    const present = [...watched.keys()].filter((_, index) => identities[index]);
    const { watch } = await import("chokidar");
    this.#watcher = watch(present, { depth: 0, ignoreInitial: true, ignored: (file) => !watched.has(file) })
      // Raw events are not throttled, so the second of two quick pushes is not lost.
      .on("raw", (event, name, details) => {
        const { watchedPath } = details as { watchedPath: string };
        if (!name || watched.get(watchedPath)?.(path.basename(name), event) !== false) this.#onChange();
      })
      // Something may have changed between the last look and now.
      .on("ready", this.#onChange)
      .on("error", (error) => this.#log.warn({ cause: messageOf(error) }, "cannot watch a source; polling it instead"));
  }

  async close(): Promise<void> {
    this.#covered = "";
    await this.#watcher?.close();
  }
}
