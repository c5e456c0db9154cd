// Further hosts for the simulation: the real agent and both real ends of the link, on the fake clock, over a fake
// network that can be cut. They find the server again after `world.restart()`.
import { Duplex } from "node:stream";
import { Agent } from "../../src/agent/agent.ts";
import { Uplink } from "../../src/agent/uplink.ts";
import { SimulatedDriver } from "../../src/drivers/simulated/driver.ts";
import { sleep } from "../../src/runtime/clock.ts";
import { memoryJournal } from "./simulation.js";

/**
 * Two ends of a fake connection. `carry` is handed each delivery, and may run it now, later or never. It is also told
 * the receiving end and the bytes.
 */
export function socketPair(carry) {
  const ends = [0, 1].map((side) => {
    const deliver = (chunk, done) => {
      const arrive = () => {
        ends[1 - side].push(chunk);
        done();
      };
      carry(arrive, ends[1 - side], chunk);
    };
    return new Duplex({
      read() {},
      write: (chunk, _encoding, done) => deliver(chunk, done),
      final: (done) => deliver(null, done),
      destroy(error, done) {
        if (!this.writableFinished || !this.readableEnded) carry(() => ends[1 - side].destroy(), ends[1 - side]);
        done(error);
      },
    });
  });
  return ends;
}

export class SimulatedHost {
  /** What the host has, which outlasts its agent. */
  journal = memoryJournal();
  /** What its data folder knows. Replace it, and the journal, for a reinstall. */
  claim;
  #world;
  #prepareDriver;
  /** While the network is cut, all that waits to be delivered. */
  #held;

  constructor(world, name, { prepareDriver = world.prepareDriver, driverName = "simulated", clouds } = {}) {
    this.#world = world;
    this.#prepareDriver = prepareDriver;
    this.name = name;
    this.driverName = driverName;
    this.clouds = clouds;
    this.claim = { identity: world.random.uuid(), seen: 0 };
  }

  /** Starts an agent. It connects as the clock runs. */
  start() {
    const { clock, random, environment } = this.#world;
    this.environment = { clock: clock.forProcess(), random, log: environment.log };
    this.driver = new SimulatedDriver({ environment: this.environment, journal: this.journal });
    this.#prepareDriver?.(this.driver, this.name);
    this.agent = new Agent(this.environment, { [this.driverName]: this.driver }, this.clouds);
    const saw = (seen) => Object.assign(this.claim, { seen });
    const memory = { claim: () => this.claim, saw };
    this.uplink = new Uplink(this.environment, this.agent, { host: this.name, memory, dial: (to) => this.dial(to) });
    return this;
  }

  /** Kills the agent where it stands. Its guests run on. */
  kill() {
    this.environment.clock.kill();
    this.uplink.stop();
  }

  restart() {
    this.kill();
    return this.start();
  }

  /** Kills the agent and every guest. Nothing more is heard of the host until `heal` and `start`. */
  powerOff() {
    this.cut();
    this.kill();
    for (const { tags, running } of this.onHost("vm")) if (running) this.driver.crash(tags.id);
  }

  /** Nothing passes, and neither end is told. */
  cut() {
    this.#held ??= [];
  }

  /** What was under way arrives late. The agent needs up to 15 s on the clock to be back. */
  heal() {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const deliver of held) deliver();
  }

  get isCut() {
    return this.#held !== undefined;
  }

  /** Runs `deliver` now, or once the network has been healed. */
  pass(deliver) {
    if (this.#held) this.#held.push(deliver);
    else deliver();
  }

  onHost(sort, options) {
    return this.#world.onHost.call({ journal: this.journal }, sort, options);
  }

  vm(name) {
    return this.onHost("vm").find(({ tags }) => tags.name === name);
  }

  async dial(path) {
    await sleep(this.environment.clock, this.#held ? 10_000 : 1);
    const { plane, environment } = this.#world;
    if (this.#held) throw new Error("the fake network is cut");
    // Deliveries ride on the server's clock, so that a server that was killed neither hears nor says anything.
    const carry = (deliver) => this.pass(() => environment.clock.soon(deliver));
    await new Promise((resolve, reject) => {
      environment.clock.soon(resolve);
      this.environment.clock.after(1, () => reject(new Error("the fake server is down")));
    });
    const [near, far] = socketPair(carry);
    const [, stream] = path.split("/streams/");
    if (stream) plane.agents.dialledBack(this.name, stream, () => far);
    else plane.agents.accept(this.name, far);
    this.#resetOnRestart(near, environment);
    return near;
  }

  /** As a new server's kernel would, resets a connection to the old one at the next packet. */
  #resetOnRestart(socket, serverEnvironment) {
    const check = () => {
      if (socket.destroyed) return;
      if (this.#world.environment !== serverEnvironment && !this.#held) socket.destroy();
      else this.environment.clock.after(1000, check);
    };
    check();
  }
}

/** Adds a host, and resolves once it has joined. Its pools are those with `host: name`. */
export async function addHost(world, name, options) {
  const host = new SimulatedHost(world, name, options).start();
  await world.settle();
  return host;
}
