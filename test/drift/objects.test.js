import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { dismissDrift } from "../../src/apply/forced.ts";
import { driftIn, FORCE, force, resumeIn, setMode, suspendIn } from "../support/drift.js";
import {
  attachments,
  machine,
  machineClass,
  machineSet,
  manifest,
  network,
  pool,
  volume,
} from "../support/manifests.js";
import { API, simulate } from "../support/simulation.js";

const image = (name) => manifest("Image", name, { disk: `${name}.qcow2` });
const base = [machineClass(), network(), pool(), image("old"), image("new")];
const off = machine("web-1", { power: "Off" });
const DAY_MS = 86_400_000;

let world;
const state = () => world.get("Machine", "web-1").status.state;
beforeEach(async () => {
  world = await simulate();
  await world.commit([...base, volume(), machine()]);
});
afterEach(() => expect(world.errors).toEqual([]));

test("a forced edit is healed before the guest hears of it, and its record goes once it is quiet", async () => {
  const { bootId } = world.vm("web-1").running;
  await force(world, off);
  expect(world.vm("web-1").running.bootId).toBe(bootId);
  expect(driftIn(world)).toEqual([]);
  expect(world.all("Drift")).toMatchObject([{ state: "Healed", by: "the API (token ops)" }]);
  await world.settle(61_000);
  expect(world.all("Drift")).toEqual([]);
});

test("drift is listed field by field, with its culprit and without sensitive values", async () => {
  await setMode(world, "Report");
  await force(world, machine("web-1", { power: "Off", userData: "hunter2" }, { labels: { app: "x" } }));
  expect(driftIn(world)).toMatchObject([
    {
      level: "object",
      by: "the API (token ops)",
      state: "Reported",
      owner: { type: "source", name: "git" },
      fields: [
        { path: "metadata.labels.app", actual: "x" },
        { path: "spec.power", declared: "On", actual: "Off" },
        { path: "spec.userData", sensitive: true },
      ],
    },
  ]);
  expect([...world.database.rows.values()].join()).not.toContain("hunter2");
});

test("a respelling and a spelt-out default are no drift", async () => {
  await setMode(world, "Report");
  await force(world, machine("web-1", { power: "on", disposable: false }), volume("data", { size: "1024Mi" }));
  expect([...world.all("Drift"), ...world.all("Intent")]).toEqual([]);
});

test("a source that reports deploys new commits, and heals once it is told to", async () => {
  await setMode(world, "Report");
  await force(world, off);
  await world.commit([...base, volume(), machine(), machine("web-2")]);
  expect([state(), world.get("Machine", "web-2").status.state]).toEqual(["Stopped", "Running"]);
  await setMode(world, "Heal");
  expect([state(), driftIn(world)]).toEqual(["Running", []]);
});

test.each([
  ["the manifest comes to agree", () => world.commit([...base, volume(), off])],
  ["it is forced back", () => force(world, machine())],
  ["it is pruned", () => world.commit([...base, volume()])],
  ["it is adopted", () => world.run(world.writer.apply([off], { ...API, adopt: true }))],
  ["the source is deleted", () => world.delete("Source", "git")],
])("reported drift ends when %s", async (_, act) => {
  await setMode(world, "Report");
  await force(world, off);
  await act();
  expect([driftIn(world), world.all("Intent")]).toEqual([[], []]);
});

describe("healing destroys nothing", () => {
  async function forcedWhileReporting(act) {
    await setMode(world, "Report");
    await act();
    await setMode(world, "Heal");
    return driftIn(world);
  }

  test("a grown volume stays grown", async () => {
    await force(world, volume("data", { size: "2Gi" }));
    expect(driftIn(world)).toMatchObject([{ state: "Blocked", note: expect.stringContaining("spec.size") }]);
    expect(world.get("Volume", "data").spec.size).toBe("2Gi");
  });

  test("a machine made anew from another image is not replaced", async () => {
    const drift = await forcedWhileReporting(async () => {
      await world.delete("Machine", "web-1", FORCE);
      expect(driftIn(world)).toMatchObject([{ summary: "deleted by force" }]);
      await force(world, machine("web-1", { image: "new" }));
    });
    expect(drift).toMatchObject([{ state: "Blocked", note: expect.stringContaining("replace the Machine") }]);
    expect(world.get("Machine", "web-1").spec.image).toBe("new");
  });

  test("a disk that was added by force keeps its data", async () => {
    const drift = await forcedWhileReporting(() => force(world, machine("web-1", attachments)));
    expect(drift).toMatchObject([{ state: "Blocked", note: expect.stringContaining("web-1-scratch") }]);
    expect(world.vm("web-1").running.disks).toHaveLength(1);
  });
});

test("a fight backs off, even across a restart, and the back-off resets after a quiet minute", async () => {
  const isHealed = async () => {
    await force(world, machine("web-1", {}, { labels: { by: "hand" } }));
    return world.get("Machine", "web-1").metadata.labels === undefined;
  };
  for (let round = 0; round < 5; round++) expect(await isHealed()).toBe(true);
  for (const waitMs of [1000, 2000, 4000]) {
    expect(await isHealed()).toBe(false);
    await world.restart();
    expect(driftIn(world)).toMatchObject([{ state: "BackingOff" }]);
    while (driftIn(world).length > 0) await world.settle(50);
    expect(world.all("Drift")[0].heals).toBe(6 + Math.log2(waitMs / 1000));
  }
  await world.settle(61_000);
  expect(await isHealed()).toBe(true);
});

describe("Terraform", () => {
  const TERRAFORM = { owner: { type: "terraform", name: "prod" }, trusted: true };
  const applied = (spec) => world.run(world.writer.apply([machine("db", spec)], TERRAFORM));
  beforeEach(async () => {
    await applied();
    await force(world, machine("db", { power: "Off" }));
  });

  test("its drift is reported with the stack's name, never healed, and cleared by its next write", async () => {
    expect(driftIn(world)).toMatchObject([{ state: "Reported", owner: TERRAFORM.owner }]);
    expect(world.get("Machine", "db").status.state).toBe("Stopped");
    await applied();
    expect([driftIn(world), world.all("Intent")]).toEqual([[], []]);
  });

  test("it can be dismissed, which a source's cannot", async () => {
    const dismiss = (name) =>
      world.store.write((draft) => dismissDrift(draft, world.clock, world.ref("Machine", name), "me"));
    await setMode(world, "Report");
    await force(world, off);
    dismiss("db");
    expect(() => dismiss("web-1")).toThrow("is declared by Source git");
    expect(driftIn(world)).toMatchObject([{ object: { name: "web-1" } }]);
  });

  test("no record outlives a week, even of an object that is gone", async () => {
    await world.delete("Machine", "db", FORCE);
    world.environment.clock.kill();
    await world.settle(7 * DAY_MS);
    await world.start();
    await world.settle(61_000);
    expect([...world.all("Drift"), ...world.all("Intent")]).toEqual([]);
  });
});

describe("children", () => {
  const withScratch = (size) => machine("web-1", { volumes: [{ name: "scratch", ephemeral: { size } }] });
  beforeEach(() => world.commit([...base, withScratch("1Gi")]));

  test("a forced edit and a forced deletion are undone, and the disk stays", async () => {
    const { uid } = world.get("Volume", "web-1-scratch").metadata;
    await force(world, volume("web-1-scratch", {}, { labels: { by: "hand" } }));
    await world.delete("Volume", "web-1-scratch", FORCE);
    const { metadata } = world.get("Volume", "web-1-scratch");
    expect([metadata.uid, metadata.labels, metadata.deletionTimestamp]).toEqual([uid, undefined, undefined]);
    expect(driftIn(world)).toEqual([]);
  });

  test("a grown disk is reported until its machine declares that size", async () => {
    await force(world, volume("web-1-scratch", { size: "2Gi" }));
    expect(driftIn(world)).toMatchObject([{ state: "Blocked", owner: { type: "source" } }]);
    await world.commit([...base, withScratch("2Gi")]);
    expect([driftIn(world), world.all("Intent")]).toEqual([[], []]);
  });
});

describe("members of a set", () => {
  const large = machineClass("large", { cpu: 4 });
  const workers = (spec) => machineSet("worker", { replicas: 2, spec });
  const members = () => world.all("Machine").filter(({ metadata }) => metadata.name.startsWith("worker"));
  const classes = () => members().map(({ spec }) => spec.class);
  const enlarge = () =>
    force(world, machine(members()[0].metadata.name, { class: "large", power: "Off", disposable: true }));
  beforeEach(() => world.commit([...base, large, volume(), machine(), workers()]));

  test("a forced edit is healed in place, unless the set is suspended", async () => {
    const names = world.names("Machine");
    await enlarge();
    expect(classes()).toEqual(["small", "small"]);
    await suspendIn(world, "MachineSet", "worker");
    await enlarge();
    expect([classes(), driftIn(world)]).toMatchObject([["large", "small"], [{ state: "Suspended" }]]);
    await resumeIn(world, "MachineSet", "worker");
    expect([classes(), driftIn(world), world.names("Machine")]).toEqual([["small", "small"], [], names]);
  });

  test("a reported member still gets a new template", async () => {
    await setMode(world, "Report");
    await enlarge();
    expect(classes()).toEqual(["large", "small"]);
    await world.commit([...base, large, volume(), machine(), workers({ shutdownTimeout: "5s" })]);
    expect([classes(), driftIn(world), world.all("Intent")]).toEqual([["small", "small"], [], []]);
  });

  test("members that were added by force are not removed unless they are disposable", async () => {
    const kept = workers({ disposable: false });
    await world.commit([...base, large, volume(), machine(), kept]);
    await suspendIn(world, "Source", "git");
    await force(world, { ...kept, spec: { ...kept.spec, replicas: 3 } });
    await resumeIn(world, "Source", "git");
    expect([members().length, driftIn(world)]).toMatchObject([3, [{ state: "Blocked" }]]);
  });
});

describe("suspend", () => {
  test.each([
    ["Machine", "web-1"],
    ["Source", "git"],
  ])("a suspended %s is left alone across a restart, until the suspension expires", async (kind, name) => {
    await suspendIn(world, kind, name, 600_000);
    await force(world, off);
    await world.restart();
    await world.settle(590_000);
    expect(driftIn(world)).toMatchObject([{ state: "Suspended", note: expect.stringContaining("incident") }]);
    expect(state()).toBe("Stopped");
    await world.settle(10_000);
    expect([state(), driftIn(world), world.all("Suspension")]).toEqual(["Running", [], []]);
    expect(world.get(kind, name).status.conditions.map(({ type }) => type)).not.toContain("Suspended");
  });

  test("it covers no other object, and resume brings back what was deleted meanwhile", async () => {
    await suspendIn(world, "Machine", "web-1");
    await world.delete("Machine", "web-1", FORCE);
    await force(world, machineClass("small", { cpu: 4 }));
    expect([world.names("Machine"), world.get("MachineClass", "small").spec.cpu]).toEqual([[], 2]);
    await resumeIn(world, "Machine", "web-1");
    expect(state()).toBe("Running");
  });

  test("it does not pass to a later object of the same name", async () => {
    await suspendIn(world, "Machine", "web-1");
    await world.commit([...base, volume()]);
    expect(world.all("Suspension")).toEqual([]);
  });
});
