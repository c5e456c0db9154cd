// Everything of one run. It tells the promises what happens, and keeps the trace by which a replay is recognized.
import { createHash } from "node:crypto";
import { FakeClock, seededRandom } from "../../support/simulation.js";
import { Dice } from "./dice.js";
import { Disk } from "./disk.js";
import { Facts } from "./facts.js";
import { Host } from "./host.js";
import { Record } from "./record.js";
import { Repository } from "./repository.js";
import { Server } from "./server.js";
import { SharedDisk } from "./shared-disk.js";
import { Site } from "./site.js";

const MOST_STEPS = 300_000;
const TURNS_AT_ONCE = 32;
/** The failures that faults and traffic bring about. */
const INJECTED = /fake|simulated|could not be stored|this server has|Source \w+ (is being|has been) deleted/;

function settingsFrom(dice) {
  // Elections take a round four times a second, so these runs cost the most.
  const isShared = dice.chance(0.1);
  return {
    isShared,
    hosts: isShared ? 2 : dice.pick([0, 1, 2, 2, 2, 3, 3, 3]),
    graceMs: isShared ? 10_000 : dice.pick([20_000, 50_000, 50_000]),
    hasFenceCommand: dice.chance(0.4),
    diskMs: dice.pick([0, 2, 50]),
    networkMs: dice.pick([0, 2, 100]),
    driverMs: dice.pick([0, 5, 400]),
    strideMs: dice.pick([0, 0, 0.5, 2]),
  };
}

export class World {
  clock = new FakeClock();
  record = new Record();
  facts = new Facts(this);
  repositories = ["main", "team"].map((name) => new Repository(this, name));
  /** By its stamp, each version of an object that anyone has declared. */
  versions = new Map();
  /** By the id of a vm or disk, the last that a guest wrote there: `{ content, by }`. */
  written = new Map();
  /** By id, when a vm or disk first came to be, less the age that the order for it may have had. */
  madeAt = new Map();
  /** What the data folder of the server's own host knows. */
  ownClaim = { identity: "own", seen: 0 };
  /** Whether the database has been emptied or replaced by a backup. */
  hasLostStore = false;
  isOnBackup = false;
  startsRestored = false;
  /** The server is killed after this many more writes to its head. */
  writesToCrash = Infinity;
  steps = 0;
  counts = {};
  /** The first `{ promise, message }`, which ends the run. */
  violation;
  #listeners = {};
  #mends = new Set();
  #trace = createHash("sha1");
  #print;
  #start = this.clock.time;

  constructor(seed, promises, print) {
    this.#print = print;
    this.dice = new Dice(seed);
    this.random = seededRandom(~seed);
    this.settings = settingsFrom(this.dice);
    this.disk = this.settings.isShared ? new SharedDisk(this) : new Disk(this);
    const levels = ["debug", "info", "warn", "error"];
    this.environment = {
      random: this.random,
      log: Object.fromEntries(levels.map((level) => [level, (...entry) => this.#logged(...entry)])),
    };
    for (const [promise, watch] of Object.entries(promises)) {
      for (const [event, listener] of Object.entries(watch(this, (message) => this.fail(promise, message))))
        this.#listeners[event] = [...(this.#listeners[event] ?? []), listener];
    }
    const site = (name) => new Site(this, name, this.dice.pick(["usual", "usual", "other"]));
    this.ownSite = site();
    this.hosts = ["a", "b", "c"].slice(0, this.settings.hosts).map((name) => new Host(this, site(name)).start());
    this.sites = [this.ownSite, ...this.hosts.map((host) => host.site)];
    this.note(`settings ${JSON.stringify(this.settings)}`);
    this.servers = Array.from({ length: this.settings.isShared ? 2 : 1 }, () => new Server(this));
  }

  /** The one that clients and agents reach, if any does serve. */
  get server() {
    return this.servers.find(({ isServing }) => isServing) ?? this.servers[0];
  }

  /** A backup cannot know of a later copy on a host that is fenced instead of reporting, until that host returns. */
  get mayRunOldCopy() {
    return this.isOnBackup && this.hosts.some(({ name }) => this.facts.since("fenced", name));
  }

  get traceHash() {
    return this.#trace.copy().digest("hex");
  }

  /** `detail` is called only if the trace is printed. */
  note(line, detail) {
    const timed = `${this.clock.time - this.#start} ${line}`;
    this.#trace.update(timed);
    this.#print?.(detail ? `${timed} ${detail()}` : timed);
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.note(what);
  }

  fail(promise, message) {
    this.violation ??= { promise, message };
    this.note(`BROKEN ${promise}: ${message}`);
  }

  tell(event, ...details) {
    for (const listener of this.#listeners[event] ?? []) listener(...details);
  }

  /** Runs the clock for a span, a number of tasks or until `isDone`, and checks the promises after each task. */
  run(spanMs, mostTasks = Infinity, isDone = () => false) {
    const [end, lastStep] = [this.clock.time + spanMs, this.steps + mostTasks];
    return new Promise((resolve) => {
      let [turns, isOver] = [0, false];
      // Node runs all promise callbacks between two immediates, and a batch of them costs one turn of its loop.
      const queueTurns = () => {
        for (; turns < TURNS_AT_ONCE; turns++) setImmediate(turn);
      };
      const turn = () => {
        if (isOver) return;
        try {
          this.#afterTask();
          isOver = this.violation !== undefined || this.steps++ >= lastStep || isDone() || !this.clock.step(end);
        } catch (error) {
          this.fail("no surprise", error.stack);
        }
        if (isOver) resolve();
        else if (--turns === 0) queueTurns();
      };
      queueTurns();
    });
  }

  /** Ends a fault after a while, or when all faults stop. */
  mendLater(mend, delayMs = this.outageMs()) {
    const once = () => this.#mends.delete(once) && mend();
    this.#mends.add(once);
    this.clock.after(delayMs, once);
  }

  /** Around each threshold: a blip, the grace period, and the six of them after which a host is lost. */
  outageMs() {
    const graces = this.dice.pick([0.02, 0.2, 0.2, 1.5, 1.5, 10]);
    return Math.round(this.settings.graceMs * graces * (0.5 + this.dice.fraction()));
  }

  stopFaults() {
    this.disk.fault = undefined;
    this.writesToCrash = Infinity;
    this.note("faults stop");
    for (const mend of this.#mends) mend();
  }

  crashServer(server = this.server, downMs = this.dice.chance(0.8) ? this.dice.between(0, 1000) : this.outageMs()) {
    if (!server.clock.alive) return;
    this.note("the server dies");
    server.clock.kill();
    for (const host of this.hosts) host.resetConnections(server);
    this.mendLater(() => {
      this.note("a server starts");
      this.servers[this.servers.indexOf(server)] = new Server(this);
    }, downMs);
  }

  /** A server that cannot start exits, and its supervisor tries again. */
  serverFailed(server, error) {
    if (!INJECTED.test(error.message)) this.fail("no surprise", error.stack);
    this.crashServer(server, 1000);
  }

  /** It stays off for long enough that a fencing command can tell the truth. */
  powerOff(host, offMs = this.outageMs()) {
    if (!host.isOff) host.powerOff();
    const outage = {};
    host.outage = outage;
    const powerOn = () => {
      if (host.outage !== outage) return;
      this.note(`host ${host.name} is powered on`);
      host.powerOn();
    };
    this.mendLater(powerOn, 2000 + offMs);
  }

  /** The disk has taken a batch. The promises see each write in it, with the record as that write left it. */
  stored(server, batch) {
    while (server.unstored[0]?.revision <= batch.revision) {
      const { changes, requests, revision } = server.unstored.shift();
      const net = this.record.apply(changes);
      for (const change of net) {
        const { id, after } = change;
        this.note(`stored ${revision} ${id}`, () => JSON.stringify(after && { ...after, apiVersion: undefined }));
        this.facts.note(change);
      }
      this.tell("onWrite", net, requests);
    }
    this.tell("onBatch", batch, server);
  }

  replaceRecord(record) {
    const old = this.record;
    this.record = record;
    this.hasLostStore = true;
    this.facts.forgetPresent();
    for (const kind of record.kinds)
      for (const [key, after] of record.table(kind)) this.facts.note({ kind, key, before: old.get(kind, key), after });
    this.tell("onStoreReplaced");
  }

  hostChanged(change) {
    const { site, key, after } = change;
    this.note(`on ${site.name ?? "server"} ${key} ${after?.vm?.running?.bootId}`, () => JSON.stringify(after));
    if (!this.madeAt.has(key)) this.madeAt.set(key, this.clock.time - this.settings.graceMs);
    this.tell("onHost", change);
  }

  #afterTask() {
    if (this.steps > MOST_STEPS) this.fail("rest", "the run does not end");
    if (this.writesToCrash <= 0) {
      this.writesToCrash = Infinity;
      this.count("fault: crash after a write to the head");
      this.crashServer();
    }
    this.tell("onStep");
    for (const site of this.sites) {
      if (!site.hasChanged) continue;
      site.hasChanged = false;
      this.tell("onSite", site);
      site.letGuestsWrite();
    }
  }

  #logged(fields, message) {
    const line = `${message} ${JSON.stringify(fields)}`;
    this.note(`log ${line}`);
    this.tell("onShown", "the log", line);
    if (/^(a controller|the link to a host|sync) failed/.test(message) && !INJECTED.test(line))
      this.fail("no surprise", line);
  }
}
