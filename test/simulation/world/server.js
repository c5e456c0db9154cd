// One process of `drover serve`, without HTTP.
import { startControlPlane } from "../../../src/cli/serve/control-plane.ts";
import { SimulatedDriver } from "../../../src/drivers/simulated/driver.ts";
import { sleep } from "../../../src/runtime/clock.ts";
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
  #world;
  #hasStarted = false;

  constructor(world) {
    this.#world = world;
    this.clock = world.clock.forProcess();
    this.clock.strideMs = world.settings.strideMs;
    this.startedAt = world.clock.time;
    this.#start().catch((error) => world.serverFailed(this, error));
  }

  get isServing() {
    return this.#hasStarted && this.clock.alive && !this.clock.frozen;
  }

  async #start() {
    const world = this.#world;
    const environment = { ...world.environment, clock: this.clock };
    const driver = new SimulatedDriver({ environment, journal: world.ownSite.journal });
    world.ownSite.equip(driver, this.clock);
    const store = await Store.open(environment, world.disk.connect(this), KEY);
    store.onWrite((changes) => {
      this.unstored.push({ changes: [...changes], revision: store.head.revision, requests: [...this.requests] });
      world.wrote(this);
    });
    Object.assign(this, { environment, store });
    world.tell("onOpened", this);
    this.plane = await startControlPlane(environment, store, {
      drivers: { simulated: driver },
      memory: { claim: () => world.ownClaim, saw: (seen) => Object.assign(world.ownClaim, { seen }) },
      restored: world.startsRestored,
      graceMs: world.settings.graceMs,
      powerOff: world.settings.hasFenceCommand ? (host) => this.#powerOff(host) : undefined,
      hooks: { before: () => void this.runs++ },
    });
    world.startsRestored = false;
    new Alerter(environment, store, (request) => this.#post(request));
    this.sync = new SyncEngine({ environment, store, writer: this.plane.writer, folder: "/nowhere", localPaths: [] });
    this.sync.start();
    this.#hasStarted = true;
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
