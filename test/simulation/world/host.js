// A host with the real agent, and the fake network between it and the servers.
import { sleep } from "../../../src/runtime/clock.ts";
import { SimulatedHost, socketPair } from "../../support/simulated-hosts.js";

const DIAL_TIMEOUT_MS = 10_000;
const REPEATABLE = /^\{"type":"(report|orders)".*\n$/;

export class Host extends SimulatedHost {
  /** Each is `{ server, near, far }`. */
  connections = new Set();
  /** The odds that an order or report arrives twice. */
  repeating = 0;
  isOff = false;
  cutAt;
  /** When a server last answered its hello or heartbeat. */
  answeredAt = 0;
  #world;

  constructor(world, site) {
    super(world, site.name, { prepareDriver: (driver) => site.equip(driver, this.environment.clock) });
    this.#world = world;
    this.site = site;
    this.journal = site.journal;
  }

  get clock() {
    return this.environment.clock;
  }

  cut() {
    if (!this.isCut) this.cutAt = this.#world.clock.time;
    super.cut();
  }

  powerOff() {
    this.isOff = true;
    this.cut();
    this.kill();
    this.site.killGuests();
  }

  powerOn() {
    this.isOff = false;
    this.heal();
    this.start();
  }

  /** What is under way is lost, and both ends learn of it. */
  resetConnections(server) {
    for (const connection of this.connections) {
      if (server && connection.server !== server) continue;
      connection.isReset = true;
      this.connections.delete(connection);
      this.#carry(connection.clock, () => connection.near.destroy());
      this.#carry(connection.server.clock, () => connection.far.destroy());
    }
  }

  async dial(path) {
    const { clock } = this;
    await sleep(clock, this.isCut ? DIAL_TIMEOUT_MS : 1);
    const { server } = this.#world;
    if (this.isCut || !server?.isServing) throw new Error("the fake network finds no server");
    const connection = { server, clock };
    const [near, far] = socketPair((deliver, to, chunk) => {
      const text = chunk?.toString() ?? "";
      if (to === near && text.includes('"heard"')) this.answeredAt = this.#world.clock.time;
      this.#carry(to === near ? clock : server.clock, () => {
        if (connection.isReset) return;
        if (this.repeating && REPEATABLE.test(text) && this.#world.dice.chance(this.repeating)) {
          this.#world.count("fault: order or report repeated");
          to.push(chunk);
        }
        deliver();
      });
    });
    this.connections.add(Object.assign(connection, { near, far }));
    far.on("close", () => near.destroyed && this.connections.delete(connection));
    const [, stream] = path.split("/streams/");
    if (stream) server.plane.agents.dialledBack(this.name, stream, () => far);
    else server.plane.agents.accept(this.name, far);
    return near;
  }

  /** A delivery rides on its receiver's clock, so it waits for one that is frozen and never reaches one that is dead. */
  #carry(receiver, deliver) {
    const { dice, settings } = this.#world;
    this.pass(() => receiver.after(dice.between(0, settings.networkMs), deliver));
  }
}
