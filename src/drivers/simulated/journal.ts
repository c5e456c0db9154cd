// Where the simulated driver keeps its vms, so that they outlast the server as real ones do.
import { appendFileSync } from "node:fs";
import { type FileHandle, mkdir, open, readFile, rename } from "node:fs/promises";
import path from "node:path";
import { type Clock, forEachSliced } from "../../runtime/clock.ts";
import { flushToDisk } from "../../runtime/durable-file.ts";

/** Values by key. A change shows at once, and is safe from a crash after `flush`. */
export interface Journal<T> {
  readonly entries: ReadonlyMap<string, T>;
  load(): Promise<void>;
  set(key: string, value: T | undefined): void;
  flush(): Promise<void>;
  close(): Promise<void>;
}

const SPARE_LINES = 10_000;
const PIECE_LENGTH = 65_536;

/** A line of JSON for each change, rewritten when most lines are out of date. */
export class FileJournal<T> implements Journal<T> {
  readonly entries = new Map<string, T>();
  readonly #file: string;
  readonly #clock: Clock;
  #changed = new Set<string>();
  #lines = 0;
  /** Set while the file may end in half a line, after which nothing can be appended. */
  #torn = false;
  #handle: FileHandle | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(file: string, clock: Clock) {
    this.#file = file;
    this.#clock = clock;
  }

  async load(): Promise<void> {
    await mkdir(path.dirname(this.#file), { recursive: true, mode: 0o700 });
    const lines = (await readFile(this.#file, { encoding: "utf8", flag: "a+" })).split("\n");
    this.#torn = lines.pop() !== "";
    this.#lines = lines.length;
    await forEachSliced(this.#clock, lines, (line) => {
      const [key, value] = JSON.parse(line);
      if (value === null) this.entries.delete(key);
      else this.entries.set(key, value);
    });
  }

  set(key: string, value: T | undefined): void {
    if (value === undefined) this.entries.delete(key);
    else this.entries.set(key, value);
    this.#changed.add(key);
  }

  flush(): Promise<void> {
    const written = this.#writing.then(() => this.#write());
    this.#writing = written.catch(() => {});
    return written;
  }

  async close(): Promise<void> {
    await this.flush();
    await this.#handle?.close();
    this.#handle = undefined;
  }

  async #write(): Promise<void> {
    if (this.#changed.size === 0 && !this.#torn) return;
    const whole = this.#torn || this.#lines > 2 * this.entries.size + SPARE_LINES;
    const keys = [...(whole ? this.entries : this.#changed).keys()];
    this.#changed = new Set();
    this.#torn = true;
    const full: Buffer[] = [];
    let text = "";
    await forEachSliced(this.#clock, keys, (key) => {
      text += `${JSON.stringify([key, this.entries.get(key)])}\n`;
      if (text.length < PIECE_LENGTH) return;
      full.push(Buffer.from(text));
      text = "";
    });
    if (whole) await this.#handle?.close();
    if (whole || !this.#handle) this.#handle = await (whole ? open(`${this.#file}.new`, "w") : open(this.#file, "a"));
    if (full.length > 0) await this.#handle.appendFile(Buffer.concat(full));
    // So little is in the page cache sooner than another thread is awake.
    appendFileSync(this.#handle.fd, text);
    await this.#handle.datasync();
    if (whole) await rename(`${this.#file}.new`, this.#file);
    if (whole || this.#lines === 0) await flushToDisk(path.dirname(this.#file));
    this.#lines = keys.length + (whole ? 0 : this.#lines);
    this.#torn = false;
  }
}
