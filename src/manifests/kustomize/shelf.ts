// The files of a tree, and what has been worked out from them. That is kept by hash, from one commit to the next.
import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { forEachSliced, systemClock } from "../../runtime/clock.ts";
import type { Content, Tree } from "../tree.ts";

const MOST_KEPT = 200_000;
const kept = new LRUCache<string, { value: unknown }>({ maxSize: MOST_KEPT, sizeCalculation: () => 1 });

export class Shelf {
  readonly #tree: Tree;
  readonly #contents = new Map<string, Content>();
  readonly #hashes = new Map<string, string>();
  readonly #expected: string[] = [];

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** If anything has to be read, this file is read with it, since each read of a commit starts a process. */
  expect(file: string): void {
    this.#expected.push(file);
  }

  /** What `derive` makes of each file. It runs, and a commit's file is read, only if `purpose` is new for those bytes. */
  async derive<T>(
    files: string[],
    purpose: (file: string) => string,
    derive: (file: string, content: Content) => T,
  ): Promise<T[]> {
    if (!this.#tree.hashOf) await this.#load(files);
    const keys = files.map((file) => `${this.#hashOf(file)} ${purpose(file)}`);
    const results = keys.map((key) => kept.get(key));
    const missing = files.flatMap((file, index) => (results[index] ? [] : { file, index }));
    await this.#load(missing.map(({ file }) => file));
    await forEachSliced(systemClock, missing, ({ file, index }) => {
      results[index] = { value: derive(file, this.#contents.get(file) as Content) };
      kept.set(keys[index] as string, results[index]);
    });
    return results.map((result) => result?.value as T);
  }

  #hashOf(file: string): string {
    return this.#tree.hashOf?.(file) ?? (this.#hashes.get(file) as string);
  }

  async #load(files: string[]): Promise<void> {
    if (files.every((file) => this.#contents.has(file))) return;
    const unread = [...new Set([...files, ...this.#expected.splice(0)])].filter((file) => !this.#contents.has(file));
    await forEachSliced(systemClock, (await this.#tree.read(unread)).entries(), ([index, content]) => {
      const file = unread[index] as string;
      this.#contents.set(file, content);
      if (!this.#tree.hashOf)
        this.#hashes.set(file, hash("sha256", Buffer.isBuffer(content) ? content : content.refusal));
    });
  }
}
