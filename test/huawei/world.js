// The real control plane and the real huawei driver against the fake cloud, in one process and on the fake clock.
import { setImmediate as microtasksDone } from "node:timers/promises";
import { HuaweiDriver } from "../../src/drivers/huawei/driver.ts";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { API, FakeClock, simulate } from "../support/simulation.js";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";

/** Nothing listens there: the driver is handed the fake's own `fetch`. */
export const ENDPOINT = "http://127.0.0.1:9/{service}";
export const PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

const { accessKey, secretKey, region, projectId } = ACCOUNT;

export const keys = (more) => manifest("Secret", "keys", { stringData: { accessKey, secretKey, ...more } });
export const cluster = ({ huawei, ...spec } = {}, name = "prod") =>
  manifest("Cluster", name, {
    cidr: "10.1.0.0/16",
    huawei: { region, projectId, endpoint: ENDPOINT, credentials: { secret: "keys" }, ...huawei },
    ...spec,
  });
export const cloudPool = (name = "cloud", spec = {}) =>
  pool(name, { driver: "huawei", cluster: "prod", zone: "az1", ...spec });
export const image = () => manifest("Image", "debian", { huawei: { name: "Debian 12.0.0 64bit" } });
export const lan = (spec) => network("lan", { cidr: "10.1.0.0/24", ...spec });
export const server = (name = "web-1", spec = {}, labels = { app: "web" }) =>
  machine(name, { image: "debian", ...spec }, { labels });
export const BALANCER = { selector: { app: "web" }, ports: [{ port: 443, targetPort: 8443 }] };

/** All that a machine in the cloud needs. */
export const basics = (spec) => [keys(), cluster(spec), cloudPool(), image(), machineClass(), lan()];

/** A process that has been killed makes no call, and hears no reply. */
export function cloudsOver(currentCloud) {
  const never = new Promise(() => {});
  return {
    async huawei(environment, order, onThrottled) {
      const fetch = async (...request) => {
        const reply = environment.clock.alive && (await currentCloud().fetch(...request));
        return environment.clock.alive ? reply : never;
      };
      return new HuaweiDriver({ environment, order, onThrottled, fetch });
    },
  };
}

/** `cloud` is a fake to go on with, or the settings of a new one. */
export async function cloudWorld({ cloud = {}, seed, restored } = {}) {
  const world = await simulate({ seed, hostSettings: { restored, clouds: cloudsOver(() => world.cloud) } });
  if (cloud instanceof FakeHuawei) await world.settle(cloud.clock.now() - world.clock.time);
  world.cloud = Object.assign(cloud instanceof FakeHuawei ? cloud : new FakeHuawei(cloud), { clock: world.clock });
  return Object.assign(world, {
    /** Runs the clock until the probe holds. A server that crashes meanwhile is started again at once. */
    async until(probe, mostMs = 3_600_000) {
      for (const end = world.clock.time + mostMs; !probe(); ) {
        if (world.clock.time > end) throw new Error(`still not true: ${probe}\n${unreadyIn(world).join("\n")}`);
        for (const next = world.clock.time + 1000; world.clock.step(next); ) {
          await microtasksDone();
          if (!world.environment.clock.alive) await world.restart();
        }
      }
    },
    untilReady: () => world.until(() => unreadyIn(world).length === 0),
    held: (sort) => world.cloud.inventory()[sort] ?? [],
    /** Deletes every object at once, and waits for them to go. */
    async deleteAll() {
      const declared = () => KINDS.flatMap((kind) => world.all(kind));
      const roots = declared().filter(({ metadata }) => metadata.owner?.type !== "parent");
      const deletions = roots.map(({ kind, metadata }) => world.writer.delete(world.ref(kind, metadata.name), {}, API));
      await world.clock.run(Promise.all(deletions));
      await world.until(() => declared().length === 0);
    },
    events: (reason) => world.all("Event").filter((event) => event.reason === reason),
  });
}

const KINDS = "MachineSet Machine Volume NetworkInterface Network MachinePool Cluster Secret Image KeyPair".split(" ");

function unreadyIn(world) {
  return ["Cluster", "MachinePool", "Machine"].flatMap((kind) =>
    world.all(kind).flatMap(({ metadata: { name, generation, deletionTimestamp } }) => {
      const ready = world.ready(kind, name);
      const isReady = ready?.status === "True" && ready.observedGeneration === generation && !deletionTimestamp;
      return isReady ? [] : `${kind} ${name}: ${ready?.message}`;
    }),
  );
}

/** A fake clock that runs by itself, for tests that call the driver directly. */
export function runningClock() {
  const clock = new FakeClock();
  const after = clock.after.bind(clock);
  clock.after = (delayMs, task) => {
    setImmediate(() => clock.step(Number.MAX_SAFE_INTEGER));
    return after(delayMs, task);
  };
  return clock;
}

/** A template or example with the blanks filled in, as its user would. */
export function forTheFake(text, endpoint) {
  return text
    .replace("projectId: your-project-id", `projectId: "${projectId}"\n    endpoint: "${endpoint}"`)
    .replace(/ap-southeast-1([ab])/g, (_, zone) => (zone === "a" ? "az1" : "az2"));
}
