// The real election, store and control plane on a fake clock, with a fake shared database in memory.
import { expect, test } from "vitest";
import { startControlPlane } from "../../src/cli/serve/control-plane.ts";
import { simulatedFleetIn } from "../../src/cli/serve/shared/simulated-fleet.ts";
import { SimulatedDriver } from "../../src/drivers/simulated/driver.ts";
import { Election } from "../../src/store/shared/election.ts";
import { Alerter } from "../../sync/alerts/alerter.ts";
import { silentLog } from "../support/log.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { SharedMemory } from "../support/shared-memory.js";
import { API, FakeClock, KEY, seededRandom } from "../support/simulation.js";

const Things = { kind: "Thing" };
const thing = (name, value) => ({ kind: "Thing", metadata: { name }, value });
const contentsOf = (rows) =>
  Object.fromEntries([...rows.all(Things)].map(({ metadata, value }) => [metadata.name, value]));

/** A server whose process can be frozen: its timers and the database's answers wait until it thaws. */
async function startServer(world, memory, duties = async () => {}) {
  let held;
  const after = (delayMs, task) => {
    let isWanted = true;
    const run = () => (held ? held.push(run) : isWanted && task());
    world.after(delayMs, run);
    return () => {
      isWanted = false;
    };
  };
  const clock = { now: world.now, elapsed: world.elapsed, after, soon: (task) => void after(0, task) };
  const environment = { clock, random: seededRandom(memory.sessions++), log: silentLog };
  const database = memory.connect(clock);
  const election = await world.run(Election.join(environment, database, KEY));
  const server = { environment, database, election, store: election.store };
  server.freeze = () => {
    held ??= [];
  };
  server.thaw = () => {
    for (const task of held?.splice(0) ?? []) world.soon(task);
    held = undefined;
  };
  await world.run(election.stand((term, onEnd) => duties(server, term, onEnd)));
  return server;
}

test.each([1, 2, 3, 4, 5, 6])(
  "through freezes and cuts no acknowledged write is lost, and all agree (seed %i)",
  async (seed) => {
    const [clock, memory, random] = [new FakeClock(), new SharedMemory({ batchesLogged: 4 }), seededRandom(seed)];
    const pick = (items) => items[Math.floor(random.fraction() * items.length)];
    const servers = [];
    const watched = [];
    for (let index = 0; index < 3; index++) {
      servers.push(await startServer(clock, memory));
      const seen = {};
      watched.push(seen);
      servers[index].store.durable.watch(Things, (changes) => {
        for (const { key, after } of changes) after ? Object.assign(seen, { [key]: after.value }) : delete seen[key];
      });
    }
    const acknowledged = {};
    const mend = (server) => server.thaw(Object.assign(server.database, { isCut: false }));
    const frozen = new Set();
    for (let step = 0; step < 150; step++) {
      const server = pick(servers);
      const fault = pick(["freeze", "cut", "lose reply", "mend", "mend", "mend", "mend", "none", "none"]);
      if (fault === "freeze") server.freeze(frozen.add(server));
      else if (fault === "cut") server.database.isCut = true;
      else if (fault === "lose reply") server.database.losesReply = true;
      else if (fault === "mend") mend(server, frozen.delete(server));
      for (const [index, each] of servers.entries()) {
        if (frozen.has(each)) continue;
        const name = `${step} by ${index}`;
        each.store
          .writeDurably((draft) => {
            draft.put(thing(name, step));
            const blinker = draft.get(Things, "blinker");
            blinker ? draft.delete(blinker) : draft.put(thing("blinker", step));
          })
          .then(
            () => Object.assign(acknowledged, { [name]: step }),
            () => {},
          );
      }
      await clock.advance(pick([0, 1, 300, 300, 2000, 6000]));
    }
    for (const server of servers) mend(server);
    await clock.advance(15_000);

    expect(servers.filter(({ election }) => election.leads)).toHaveLength(1);
    expect([memory.epoch > 3, Object.keys(acknowledged).length > 20]).toEqual([true, true]);
    const stored = contentsOf({ all: () => Array.from(memory.rows.values(), (body) => JSON.parse(body)) });
    expect(stored).toMatchObject(acknowledged);
    for (const { store } of servers) expect([store.head, store.durable].map(contentsOf)).toEqual([stored, stored]);
    expect(watched).toEqual([stored, stored, stored]);
  },
);

test.each([
  ["has an order under way", true],
  ["has stored an order, and not heard so", false],
])("a deposed leader that %s commands not even its own agent, and sends no alert", async (_, hasHeard) => {
  const [clock, memory] = [new FakeClock(), new SharedMemory()];
  const posts = [];
  async function duties(server, term, onEnd) {
    const { environment, store } = server;
    server.driver = new SimulatedDriver({ environment, journal: simulatedFleetIn(store.head) });
    const drivers = { simulated: server.driver };
    server.plane = await startControlPlane(environment, store, { drivers, mandate: term.holds });
    const alerter = new Alerter(environment, store, async ({ body }) => {
      if (body.includes("stuck")) posts.push(server);
      return { status: 204, headers: {}, body: "" };
    });
    onEnd(() => server.plane.stop());
    onEnd(() => alerter.stop());
  }
  const [old, heir] = [await startServer(clock, memory, duties), await startServer(clock, memory, duties)];
  const alert = manifest("Alert", "ops", { format: "json", url: "http://127.0.0.1:1/fake", stuckAfter: "2s" });
  const fleet = [machineClass(), pool(), alert, machine("stuck", { pool: "absent" })];
  await clock.run(old.plane.writer.apply(fleet, API));
  await clock.advance(500);
  const isOrdered = (row) => row?.includes('"wanted"');
  old.store.durable.watch(
    { kind: "Machine" },
    (changes) => hasHeard && old.election.leads && isOrdered(JSON.stringify(changes)) && old.freeze(),
  );
  old.plane.writer.apply([machine()], API).catch(() => {});
  while (!isOrdered(memory.rows.get("Machine/default/web-1"))) await clock.advance(1, 1);
  if (!hasHeard) old.freeze();
  await clock.advance(100);
  const vmsOf = async ({ driver }) => (await driver.inventory()).vms.length;
  expect(await vmsOf(old)).toBe(0);

  await clock.advance(12_000);
  old.thaw();
  await clock.advance(12_000);
  expect([old, heir].map(({ election }) => election.leads)).toEqual([false, true]);
  expect([await vmsOf(old), await vmsOf(heir)]).toEqual([0, 1]);
  expect(posts.map((server) => server === heir)).toEqual([true]);
  expect(old.store.durable.get({ kind: "Machine" }, "default/web-1").status.state).toBe("Running");
});
