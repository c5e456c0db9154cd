// Ways to tamper with a simulation, and a fake for the POST of an alert.
import { resume, suspend } from "../../src/apply/suspend.ts";
import { Alerter } from "../../sync/alerts/alerter.ts";
import { driftReport } from "../../sync/drift/list.ts";
import { manifest } from "./manifests.js";
import { API } from "./simulation.js";

export const FORCE = { ...API, force: true, by: "token ops" };

export const force = (world, ...manifests) => world.run(world.writer.apply(manifests, FORCE));
export const driftIn = (world) => driftReport(world.store.head).items;

export function setMode(world, drift) {
  return world.apply(manifest("Source", "git", { folder: "/", trusted: true, drift }));
}

export function suspendIn(world, kind, name, duration = 3_600_000) {
  const terms = { duration, by: "token ops", reason: "incident" };
  world.store.write((draft) => suspend(draft, world.clock, world.ref(kind, name), terms));
  return world.settle();
}

export function resumeIn(world, kind, name) {
  world.store.write((draft) => resume(draft, world.clock, world.ref(kind, name), "token ops"));
  return world.settle();
}

/** Changes a simulated guest behind the driver's back. `change` is given the vm, and returns fields for it. */
export function tamper(world, name, change) {
  const vm = world.vm(name);
  world.journal.set(vm.tags.id, { vm: { ...vm, ...change(vm) } });
  world.driver.announce(vm.tags.id);
  return world.settle();
}

/** Runs an Alerter on the world, whose requests end in `requests` and are answered by `reply`. */
export class FakeChat {
  requests = [];
  reply = () => ({ status: 200 });

  constructor(world) {
    this.world = world;
    this.start();
  }

  /** Call it again after the world has restarted. */
  start() {
    const { environment, store, clock } = this.world;
    this.alerter = new Alerter(environment, store, async (request) => {
      this.requests.push({ ...request, at: clock.now(), json: JSON.parse(request.body) });
      return { headers: {}, body: "", ...(await this.reply(request)) };
    });
  }

  /** The titles of the requests in the format json since the last call, once all is at rest. */
  async titles(spanMs = 8000) {
    await this.world.settle(spanMs);
    this.taken = this.requests.splice(0);
    return this.taken.map(({ json }) => json.title);
  }
}
