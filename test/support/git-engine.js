// The sync engine on the real store, write path and controllers, in this process. There are no pools.
import { randomBytes } from "node:crypto";
import path from "node:path";
import { onTestFinished } from "vitest";
import { Writer } from "../../src/apply/writer.ts";
import { CONTROLLERS } from "../../src/reconcile/controllers.ts";
import { Reconciler } from "../../src/reconcile/reconciler.ts";
import { readManifest } from "../../src/resources/manifest.ts";
import { conditionOf, refOf } from "../../src/resources/object.ts";
import { Events } from "../../src/resources/records.ts";
import { Machine, Source } from "../../src/resources/registry.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { systemRandom } from "../../src/runtime/random.ts";
import { KEY_BYTES, Keyring } from "../../src/store/keyring.ts";
import { SqliteDatabase } from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";
import { SyncEngine } from "../../sync/engine.ts";
import { machine } from "./manifests.js";

const ADMIN = { owner: { type: "api" }, trusted: true };

export function machines(...names) {
  return names.map((name) => machine(name));
}

class Fleet {
  /** For each commit that reached the write path, the names that it declared. */
  declared = [];
  logged = [];
  #key = new Keyring([randomBytes(KEY_BYTES)]);
  #folder;
  #environment;
  #reconciler;
  #writer;

  constructor(folder, clock) {
    const note = (...entry) => this.logged.push(entry);
    this.#folder = folder;
    this.#environment = { clock, random: systemRandom, log: { debug: note, info: note, warn: note, error: note } };
    this.copies = path.join(folder, "100% my sources");
  }

  async start() {
    const environment = this.#environment;
    const store = await Store.open(environment, new SqliteDatabase(path.join(this.#folder, "state.db")), this.#key);
    this.store = store;
    this.#reconciler = new Reconciler(environment, store, CONTROLLERS);
    this.#writer = new Writer(environment, store);
    const applyCommit = (commit) => {
      this.declared.push(commit.declare.map(({ metadata }) => metadata.name));
      return this.#writer.applyCommit(commit);
    };
    const localPaths = [this.#folder];
    this.engine = new SyncEngine({ environment, store, writer: { applyCommit }, folder: this.copies, localPaths });
    this.engine.start();
  }

  async stop() {
    await this.engine.stop();
    this.#reconciler.stop();
    await this.store.close();
  }

  async restart() {
    await this.stop();
    await this.start();
    return this.sync();
  }

  async sync() {
    await this.engine.syncNow("git");
    await this.#reconciler.idle();
    await this.store.flushed();
    return this.status();
  }

  /** Unless the spec says otherwise, nothing is polled for, so whatever is noticed came by a watch or a retry. */
  async follow(spec) {
    const source = { apiVersion: "drover/v1", kind: "Source", metadata: { name: "git" } };
    await this.create({ ...source, spec: { interval: "1h", ...spec } });
    return this.sync();
  }

  create(document) {
    return this.#writer.apply([readManifest(document).manifest], ADMIN);
  }

  remove(object) {
    return this.#writer.delete(refOf(object), {}, ADMIN);
  }

  approve(digest, options = {}) {
    return this.engine.approve("git", digest, { by: "test", ...options });
  }

  status() {
    const source = this.store.durable.get(Source, "git");
    const { reason, message } = conditionOf(source, "Ready");
    return { ...source.status, reason, message };
  }

  machines() {
    const live = [...this.store.durable.all(Machine)].filter(({ metadata }) => !metadata.deletionTimestamp);
    return live.map(({ metadata }) => metadata.name).sort();
  }

  events() {
    const own = [...this.store.durable.all(Events)].filter(({ involvedObject }) => involvedObject.kind === "Source");
    return own.map(({ reason }) => reason);
  }

  /** From now on, collects the rows that each write touches. */
  recordWrites() {
    const writes = [];
    this.store.onWrite((changes) => writes.push(changes.map(({ kind, key }) => `${kind} ${key}`)));
    return writes;
  }
}

/** Follows a Source named `git` until the test ends. `folder` holds the data, and is the one allowed local path. */
export async function startEngine(folder, spec, clock = systemClock) {
  const fleet = new Fleet(folder, clock);
  await fleet.start();
  onTestFinished(() => fleet.stop());
  await fleet.follow(spec);
  return fleet;
}
