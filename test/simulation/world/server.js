// One process of `drover serve`, without HTTP.
import { startControlPlane } from "../../../src/cli/serve/control-plane.ts";
import { SimulatedDriver } from "../../../src/drivers/simulated/driver.ts";
import { sleep } from "../../../src/runtime/clock.ts";
import { Election } from "../../../src/store/shared/election.ts";
import { Store } from "../../../src/store/store.ts";
import { Alerter } from "../../../sync/alerts/alerter.ts";
import { SyncEngine } from "../../../sync/engine.ts";
import { KEY } from "../../support/simulation.js";

export class Server {
  /** The writes on its head that the disk does not have, oldest first. */
  unstored = [];
  /** The requests that it has yet to answer. */
  requests = new Set();
  /** How often a controller has run. */
  runs = 0;
  isCutFromDisk = false;
  #world;
  #isOnDuty = false;

  constructor(world) {
    this.#world = world;
    this.clock = world.clock.forProcess();
    this.clock.strideMs = world.settings.strideMs;
    this.environment = { ...world.environment, clock: this.clock };
    const database = world.disk.connect(this);
    const started = world.settings.isShared ? this.#standForElection(database) : this.#leadAlone(database);
    started.catch((error) => world.serverFailed(this, error));
  }

  /** Whether it takes requests. A deposed leader does, until it finds out. */
  get isServing() {
    return this.#isOnDuty && this.clock.alive && !this.clock.frozen;
  }

  async #leadAlone(database) {
    const world = this.#world;
    this.#observe(await Store.open(this.environment, database, KEY));
    const memory = { claim: () => world.ownClaim, saw: (seen) => Object.assign(world.ownClaim, { seen }) };
    await this.#lead({ memory, restored: world.startsRestored }, () => {});
    world.startsRestored = false;
  }

  async #standForElection(database) {
    const election = await Election.join(this.environment, database, KEY);
    this.#observe(election.store);
    await election.stand(async (term, onEnd) => {
      this.#world.count("seen: a server is elected");
      this.unstored = [];
      await this.#lead({ mandate: term.holds }, onEnd);
      this.plane.agents.tellOfServers(["https://one.invalid", "https://two.invalid"]);
    });
  }

  #observe(store) {
    this.store = store;
    store.onWrite((changes) => {
      this.unstored.push({ changes: [...changes], revision: store.head.revision, requests: [...this.requests] });
      this.#world.writesToCrash--;
    });
  }

  async #lead(ownHost, onEnd) {
    const world = this.#world;
    const { environment, store } = this;
    this.startedAt = world.clock.time;
    if (store.epoch === world.disk.epoch) world.tell("onOpened", this);
    const driver = new SimulatedDriver({ environment, journal: world.ownSite.journal });
    world.ownSite.equip(driver, this.clock);
    const plane = await startControlPlane(environment, store, {
      ...ownHost,
      drivers: { simulated: driver },
      graceMs: world.settings.graceMs,
      powerOff: world.settings.hasFenceCommand ? (host) => this.#powerOff(host) : undefined,
      hooks: { before: () => void this.runs++ },
    });
    const alerter = new Alerter(environment, store, (request) => this.#post(request));
    const sync = new SyncEngine({ environment, store, writer: plane.writer, folder: "/nowhere", localPaths: [] });
    sync.start();
    for (const part of [plane, alerter, sync]) onEnd(() => part.stop());
    Object.assign(this, { plane, sync });
    this.#isOnDuty = true;
    onEnd(() => {
      this.#isOnDuty = false;
    });
  }

  async #powerOff(name) {
    const world = this.#world;
    const host = world.hosts.find((each) => each.name === name);
    world.count("seen: fencing command runs");
    world.tell("onFenceCommand", this, host);
    world.powerOff(host);
    await sleep(this.clock, 1000);
  }

  /** A fake chat service. */
  async #post({ body }) {
    const world = this.#world;
    world.count("seen: alert sent");
    world.tell("onShown", "an alert", body);
    await sleep(this.clock, world.settings.networkMs);
    return { status: 200, headers: {}, body: "" };
  }
}
