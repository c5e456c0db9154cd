// Random fleets and histories on the simulation, judged after every write by rules written apart from the scheduler's.
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBytes } from "../../src/resources/quantity.ts";
import { machine, machineClass, machineSet, pool } from "../support/manifests.js";
import { API, simulate } from "../support/simulation.js";

const GIB = 2 ** 30;
const CLASSES = {
  small: { cpu: 1, memory: GIB, gpu: 0 },
  large: { cpu: 4, memory: 2 * GIB, gpu: 0 },
  gpu: { cpu: 2, memory: 4 * GIB, gpu: 1 },
};

const classes = Object.entries(CLASSES).map(([name, { gpu, ...size }]) =>
  machineClass(name, { ...size, resources: { gpu } }),
);
const RUNS = { seed: Number(process.env.SEED ?? 4), numRuns: Number(process.env.RUNS ?? 60) };

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const gibs = (max) => fc.integer({ min: 1, max }).map((count) => count * GIB);
const zones = fc.constantFrom("a", "b", "c");

const pools = fc
  .tuple(
    fc.nat(3),
    maybe(zones),
    fc.subarray([{ key: "own", effect: "NoSchedule" }]),
    fc.record({
      cpu: maybe(fc.nat(12)),
      memory: maybe(gibs(12)),
      disk: maybe(gibs(8)),
      machines: maybe(fc.nat(5)),
      resources: fc.record({ gpu: fc.nat(2) }),
    }),
  )
  .map(([number, zone, taints, limits]) => pool(`p${number}`, { taints, limits }, { labels: zone ? { zone } : {} }));

const specs = fc.record({
  class: fc.constantFrom(...Object.keys(CLASSES)),
  poolSelector: fc.oneof({ weight: 3, arbitrary: fc.constant({}) }, fc.record({ zone: zones })),
  tolerations: fc.subarray([{ key: "own", operator: "Exists" }]),
  spread: maybe(
    fc.record({ label: fc.constant("zone"), group: fc.constant("g"), mode: fc.constantFrom("Hard", "Soft") }),
  ),
  volumes: fc.array(fc.record({ name: fc.constant("v"), ephemeral: fc.record({ size: gibs(4) }) }), { maxLength: 1 }),
});
const machines = fc.tuple(fc.nat(14), specs).map(([number, spec]) => machine(`m${number}`, spec));
const sets = fc.tuple(fc.nat(5), specs).map(([replicas, spec]) => machineSet("set", { replicas, spec }));

const actions = fc.oneof(
  { weight: 5, arbitrary: fc.record({ apply: machines }) },
  { weight: 2, arbitrary: fc.record({ apply: pools }) },
  { weight: 1, arbitrary: fc.record({ apply: sets }) },
  { weight: 2, arbitrary: fc.record({ remove: fc.nat(14) }) },
  { weight: 1, arbitrary: fc.constantFrom({ restart: true }, { fault: "before" }, { fault: "after" }) },
);
/** Each action is followed by only so many tasks, so that it races with the next. */
const histories = fc.array(fc.tuple(actions, fc.nat(12)), { minLength: 15, maxLength: 50 });

const all = (view, kind) => [...view.all({ kind })];
const zoneOf = (object) => object?.metadata.labels?.zone;

function sumsOn(view, name) {
  const sums = { cpu: 0, memory: 0, disk: 0, machines: 0, gpu: 0 };
  for (const { pool: at, size, holds = size } of all(view, "Machine").flatMap((m) => m.internal?.placements ?? []))
    if (at === name) for (const key in holds) sums[key] += holds[key] / (key === "cpu" ? 1000 : 1);
  for (const { bytes = 0, granted = 0, pool: at } of all(view, "Volume").flatMap((v) => v.internal?.disk ?? []))
    if (at === name) sums.disk += Math.max(bytes, granted);
  return sums;
}

const capsOf = ({ spec: { limits } }) => ({ ...limits, resources: undefined, gpu: limits.resources.gpu });

function allows(candidate, { spec }) {
  const selected = spec.poolSelector.zone === undefined || spec.poolSelector.zone === zoneOf(candidate);
  const labelled = spec.spread?.mode !== "Hard" || zoneOf(candidate) !== undefined;
  return selected && labelled && (candidate.spec.taints.length === 0 || spec.tolerations.length > 0);
}

/** Judges each write as it is made, and returns the faults that it has found so far. */
function judge(world, faults, placed) {
  const { head } = world.store;
  let before = new Map();
  const measure = () => new Map(all(head, "MachinePool").map(({ metadata: { name } }) => [name, sumsOn(head, name)]));
  before = measure();
  world.store.onReload(() => {
    before = measure();
  });
  world.store.onWrite((changes) => {
    const now = measure();
    for (const each of all(head, "MachinePool")) {
      const { name } = each.metadata;
      for (const [resource, cap] of Object.entries(capsOf(each)))
        if (now.get(name)[resource] > Math.max(cap, before.get(name)?.[resource] ?? 0))
          faults.push(`${name} ${resource}`);
    }
    before = now;
    const fresh = changes.filter((c) => c.kind === "Machine" && c.after?.status.pool && !c.before?.status.pool);
    for (const [index, { key, after }] of fresh.entries()) {
      placed.push(key);
      const chosen = head.get({ kind: "MachinePool" }, after.status.pool);
      if (!allows(chosen, after)) faults.push(`${key} may not use its pool`);
      if (after.spec.spread?.mode !== "Hard") continue;
      const later = fresh.slice(index).map((change) => change.after.metadata.name);
      const peers = all(head, "Machine").filter(
        ({ spec, metadata }) => spec.spread && !metadata.deletionTimestamp && !later.includes(metadata.name),
      );
      const crowd = (other) =>
        peers.filter(({ status }) => zoneOf(head.get({ kind: "MachinePool" }, status.pool)) === zoneOf(other)).length;
      if (all(head, "MachinePool").some((other) => allows(other, after) && crowd(other) < crowd(chosen)))
        faults.push(`${key} breaks its spread`);
    }
  });
}

function expectSettled({ store: { head } }) {
  for (const each of all(head, "MachinePool")) {
    const sums = sumsOn(head, each.metadata.name);
    const { cpu, memory, disk = 0, machines: count, extended } = each.status.resources;
    const shown = { cpu, memory: parseBytes(memory), disk: parseBytes(disk), machines: count, gpu: extended?.gpu ?? 0 };
    expect(shown).toEqual(sums);
    const room = (needs) =>
      Math.min(
        ...Object.entries(capsOf(each))
          .filter(([resource, cap]) => cap !== undefined && needs[resource] > 0)
          .map(([resource, cap]) => Math.max(0, Math.floor((cap - sums[resource]) / needs[resource]))),
      );
    for (const [name, needs] of Object.entries(CLASSES))
      expect(each.status.fits?.[name] ?? Number.POSITIVE_INFINITY).toBe(room({ ...needs, machines: 1 }));
    const reserver = all(head, "Machine").find(({ internal }) =>
      internal?.request?.reserved?.some((site) => site.pool === each.metadata.name),
    );
    for (const waiter of all(head, "Machine").filter(({ status }) => status.state === "Pending")) {
      const { class: name, volumes, spread } = waiter.spec;
      if (reserver && reserver !== waiter) continue;
      if (spread?.mode === "Hard" || !allows(each, waiter) || !waiter.internal?.request) continue;
      expect(room({ ...CLASSES[name], machines: 1, disk: volumes[0]?.ephemeral.size })).toBe(0);
    }
  }
}

test("no placement breaks a selector, taint, spread rule or limit, none that fits waits, and counters equal the sums", async () => {
  const placed = [];
  const property = fc.asyncProperty(fc.array(pools, { minLength: 3 }), histories, async (first, history) => {
    const world = await simulate();
    const faults = [];
    await world.apply(classes, [...new Map(first.map((each) => [each.metadata.name, each])).values()]);
    judge(world, faults, placed);
    for (const [{ apply, remove, restart, fault }, tasks] of history) {
      // Writes that are refused, such as one that shrinks a volume, are part of the history.
      if (apply) world.writer.apply([apply], API).catch(() => {});
      if (remove !== undefined) world.writer.delete(world.ref("Machine", `m${remove}`), {}, API).catch(() => {});
      if (fault) world.database.fault = fault;
      if (restart) {
        world.database.fault = undefined;
        await world.restart();
        judge(world, faults, placed);
      }
      await world.clock.advance(1500, tasks);
    }
    await world.settle(10_000);
    expect(faults).toEqual([]);
    expectSettled(world);
  });
  await fc.assert(property, RUNS);
  expect(placed.length).toBeGreaterThan(200);
}, 60_000);

test("in a fleet so full that room is kept, none that fits waits after any step", async () => {
  const plain = (name, className) =>
    machine(name, { class: className, poolSelector: {}, tolerations: [], volumes: [] });
  const tight = (number, cpu) => pool(`p${number}`, { taints: [], limits: { cpu, resources: { gpu: 0 } } });
  const steps = fc.oneof(
    { weight: 3, arbitrary: fc.record({ add: fc.constantFrom("small", "small", "large") }) },
    { weight: 3, arbitrary: fc.record({ remove: fc.nat(20) }) },
    { weight: 1, arbitrary: fc.record({ resize: fc.tuple(fc.nat(3), fc.integer({ min: 3, max: 6 })) }) },
  );
  let stepsWithKeptRoom = 0;
  const property = fc.asyncProperty(fc.array(steps, { minLength: 15 }), async (history) => {
    const world = await simulate();
    await world.apply(
      classes,
      tight(0, 4),
      [..."abcd"].map((name) => plain(name, "small")),
    );
    await world.apply(plain("e", "large"));
    for (const [index, { add, remove, resize }] of history.entries()) {
      const names = world.names("Machine");
      if (add) await world.apply(plain(`m${index}`, add));
      else if (resize) await world.apply(tight(...resize));
      else if (names.length > 0) await world.delete("Machine", names[remove % names.length]);
      expectSettled(world);
      if (world.all("Machine").some(({ internal }) => internal?.request?.reserved)) stepsWithKeptRoom++;
    }
  });
  await fc.assert(property, RUNS);
  expect(stepsWithKeptRoom).toBeGreaterThan(100);
}, 60_000);
