// A simulation of the control plane: the real store, controllers and agent on a fake clock, seeded randomness,
// a database in memory and the simulated driver. Nothing in it waits for real time.
import { setImmediate as microtasksDone } from "node:timers/promises";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { startControlPlane } from "../../src/cli/serve/control-plane.ts";
import { SimulatedDriver } from "../../src/drivers/simulated/driver.ts";
import { findKind } from "../../src/resources/registry.ts";
import { Keyring } from "../../src/store/keyring.ts";
import { Store } from "../../src/store/store.ts";
import { silentLog } from "./log.js";
import { manifest } from "./manifests.js";

export const API = { owner: { type: "api" }, trusted: true };
export const KEY = new Keyring([Buffer.alloc(32, 7)]);

export class FakeClock {
  time = Date.UTC(2030, 0, 1);
  #tasks = [];

  now = () => this.time;
  elapsed = () => this.time;
  soon = (task) => void this.after(0, task);

  after(delayMs, task) {
    const entry = { at: this.time + delayMs, task };
    this.#tasks.splice(this.#tasks.findLastIndex(({ at }) => at <= entry.at) + 1, 0, entry);
    return () => {
      this.#tasks = this.#tasks.filter((other) => other !== entry);
    };
  }

  /** Runs the next task that falls due by `end`. If there is none, it goes to that time and returns false. */
  step(end) {
    const due = this.#tasks[0]?.at <= end ? this.#tasks.shift() : undefined;
    this.time = due?.at ?? end;
    due?.task();
    return due !== undefined;
  }

  /** Runs all that falls due in the span, or the first `mostTasks` of it. */
  async advance(spanMs, mostTasks = Number.POSITIVE_INFINITY) {
    const end = this.time + spanMs;
    for (let ran = 0; ran < mostTasks; ran++) {
      await microtasksDone();
      if (!this.step(end)) return;
      if (ran > 200_000) throw new Error("the simulation does not come to rest");
    }
  }

  /** Runs the clock until the promise has settled. */
  async run(promise) {
    let settled = false;
    const finish = () => {
      settled = true;
    };
    promise.then(finish, finish);
    for (let turns = 0; !settled; turns++) {
      if (turns > 100_000) throw new Error("the promise never settles");
      await this.advance(1, 1);
      await microtasksDone();
    }
    return promise;
  }

  /** A clock for one process. After `kill`, none of its tasks runs. */
  forProcess() {
    return new ProcessClock(this);
  }
}

class ProcessClock {
  alive = true;
  /** How far its calendar is off. */
  skewMs = 0;
  /** How long the work between two looks at the clock takes. Above 0, long work is cut into slices. */
  strideMs = 0;
  /** How many of its tasks have yet to run. */
  pending = 0;
  #world;
  #workedMs = 0;
  /** While it is frozen, the tasks that have fallen due. */
  #overdue;

  constructor(world) {
    this.#world = world;
  }

  get frozen() {
    return this.#overdue !== undefined;
  }

  now = () => this.#world.time + this.skewMs;
  soon = (task) => void this.after(0, task);

  elapsed = () => {
    this.#workedMs += this.strideMs;
    return this.#world.time + this.#workedMs;
  };

  after = (delayMs, task) => {
    let isPending = true;
    const end = () => {
      if (isPending) this.pending--;
      isPending = false;
    };
    const run = () => {
      if (this.#overdue) return void this.#overdue.push(run);
      if (!this.alive || !isPending) return;
      end();
      task();
    };
    this.pending++;
    const cancel = this.#world.after(delayMs, run);
    return () => {
      end();
      cancel();
    };
  };

  kill = () => {
    this.alive = false;
  };

  /** Stops the process, as SIGSTOP does, until `thaw`. */
  freeze() {
    this.#overdue ??= [];
  }

  thaw() {
    for (const run of this.#overdue ?? []) this.#world.soon(run);
    this.#overdue = undefined;
  }
}

export function seededRandom(seed) {
  const generator = xoroshiro128plus(seed);
  const word = () => (generator.next() >>> 0).toString(16).padStart(8, "0");
  return {
    fraction: () => (generator.next() >>> 0) / 2 ** 32,
    uuid: () => [word(), word(), word(), word()].join("").replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-"),
  };
}

/** A fake database. `fault` makes the next append fail "before" or "after" it has been stored. */
export class MemoryDatabase {
  rows = new Map();
  revision = 0;
  epoch = 0;
  history = [];
  fault;

  constructor(clock) {
    this.clock = clock;
  }

  async load() {
    return { bodies: [...this.rows.values()], revision: this.revision, epoch: ++this.epoch };
  }

  async append(batch, epoch) {
    await new Promise((resolve) => this.clock.after(1, resolve));
    const { fault } = this;
    this.fault = undefined;
    if (epoch !== this.epoch || fault === "before") throw new Error("fake disk failure");
    batch.ids.forEach(
      (id, index) => void (batch.bodies[index] ? this.rows.set(id, batch.bodies[index]) : this.rows.delete(id)),
    );
    this.revision = batch.revision;
    this.history.push(batch);
    if (fault === "after") throw new Error("fake lost reply");
  }

  async close() {}
}

/** What a simulated host has, which outlasts any process. */
export function memoryJournal() {
  const entries = new Map();
  const done = async () => {};
  const set = (key, value) => (value === undefined ? entries.delete(key) : entries.set(key, value));
  return { entries, set, load: done, flush: done, close: done };
}

class Simulation {
  clock = new FakeClock();
  database = new MemoryDatabase(this.clock);
  journal = memoryJournal();
  /** All that was logged as an error. A test that injects no faults expects none. */
  errors = [];

  constructor({ seed = 1, hooks, hostSettings, prepareDriver } = {}) {
    this.random = seededRandom(seed);
    this.hooks = hooks;
    this.hostSettings = hostSettings;
    this.prepareDriver = prepareDriver;
  }

  async start() {
    const log = { ...silentLog, error: (fields, message) => this.errors.push({ ...fields, message }) };
    this.environment = { clock: this.clock.forProcess(), random: this.random, log };
    this.database.clock = this.environment.clock;
    this.driver = new SimulatedDriver({ environment: this.environment, journal: this.journal });
    this.prepareDriver?.(this.driver);
    this.store = await Store.open(this.environment, this.database, KEY);
    this.plane = await this.clock.run(
      startControlPlane(this.environment, this.store, {
        drivers: { simulated: this.driver },
        hooks: this.hooks,
        ...this.hostSettings,
      }),
    );
    this.writer = this.plane.writer;
    await this.settle();
    return this;
  }

  /** Kills the server where it stands, and starts another. */
  async restart() {
    await microtasksDone();
    this.environment.clock.kill();
    await this.start();
  }

  settle(spanMs = 200) {
    return this.clock.advance(spanMs);
  }

  /** Waits for a write, then for everything to come to rest. */
  async run(promise) {
    const result = await this.clock.run(promise);
    await this.settle();
    return result;
  }

  apply(...manifests) {
    return this.run(this.writer.apply(manifests.flat(), API));
  }

  delete(kind, name, author = API) {
    return this.run(this.writer.delete(this.ref(kind, name), {}, author));
  }

  /** Applies the manifests as the whole of a commit to a source, pruning what its last applied commit had. */
  async commit(manifests, { source = "git", approvedDigest, revision = "r" } = {}) {
    if (!this.get("Source", source)) await this.apply(manifest("Source", source, { folder: "/", trusted: true }));
    this.commits ??= new Map();
    const refs = manifests.map(({ kind, metadata }) => this.ref(kind, metadata.name));
    const prune = (this.commits.get(source) ?? []).filter(
      (old) => !refs.some(({ kind, name }) => kind === old.kind && name === old.name),
    );
    const alongside = () => this.commits.set(source, refs);
    return this.run(
      this.writer.applyCommit({
        source,
        revision,
        declare: manifests,
        prune,
        declaredAfter: refs.length,
        approvedDigest,
        alongside,
      }),
    );
  }

  ref(kind, name) {
    return { kind, name, namespace: findKind(kind)?.namespaced ? "default" : undefined };
  }

  get(kind, name) {
    return this.store.durable.get({ kind }, findKind(kind)?.namespaced ? `default/${name}` : name);
  }

  all(kind) {
    return [...this.store.durable.all({ kind })];
  }

  names(kind) {
    return this.all(kind)
      .map(({ metadata }) => metadata.name)
      .sort();
  }

  ready(kind, name) {
    return this.get(kind, name).status.conditions.find(({ type }) => type === "Ready");
  }

  /** What the simulated host holds of one sort, "vm" or "disk", in or out of the trash. */
  onHost(sort, { trashed = false } = {}) {
    return [...this.journal.entries.values()]
      .filter((entry) => entry[sort] && "trashed" in entry === trashed)
      .map((entry) => entry[sort]);
  }

  vm(name) {
    return this.onHost("vm").find(({ tags }) => tags.name === name);
  }
}

export function simulate(options) {
  return new Simulation(options).start();
}
