import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { attachments, machine, machineClass, manifest, network, pool, volume } from "../support/manifests.js";
import { API, simulate } from "../support/simulation.js";

const image = (name) => manifest("Image", name, { disk: `${name}.qcow2` });
const base = [machineClass(), network(), pool(), image("old"), image("new")];
const fleet = (count, spec) => Array.from({ length: count }, (_, index) => machine(`m-${index}`, spec));
const FORCE = { ...API, force: true };

let world;
beforeEach(async () => {
  world = await simulate();
});
afterEach(() => expect(world.errors).toEqual([]));

describe("owners", () => {
  beforeEach(() => world.commit([...base, volume(), machine()]));

  test("another writer is refused by name, and nothing of its write is kept", async () => {
    await expect(world.apply(machine("other"), machine("web-1", { power: "Off" }))).rejects.toThrow(
      "Machine web-1 is owned by Source git",
    );
    await expect(world.delete("Machine", "web-1")).rejects.toMatchObject({ reason: "Conflict" });
    expect(world.names("Machine")).toEqual(["web-1"]);
  });

  test("a forced write is healed without Git, and a forced deletion too", async () => {
    await world.run(world.writer.apply([machine("web-1", { power: "Off" })], FORCE));
    expect(world.get("Machine", "web-1")).toMatchObject({ spec: machine().spec, status: { state: "Running" } });
    await world.delete("Machine", "web-1", FORCE);
    expect(world.get("Machine", "web-1").status.state).toBe("Running");
    expect(world.all("Intent")).toEqual([]);
  });

  test("a source that only reports keeps a forced write until the manifest itself changes", async () => {
    await world.apply(manifest("Source", "git", { folder: "/", trusted: true, drift: "Report" }));
    await world.run(world.writer.apply([machine("web-1", { power: "Off" })], FORCE));
    await world.commit([...base, machine()]);
    expect(world.get("Machine", "web-1").status.state).toBe("Stopped");
    await world.commit([...base, machine("web-1", { disposable: true })]);
    expect(world.get("Machine", "web-1").status.state).toBe("Running");
  });

  test("a source prunes only what it still owns", async () => {
    await world.run(world.writer.apply([machine()], { ...API, adopt: true }));
    await world.commit(base);
    expect(world.get("Machine", "web-1").metadata.owner).toEqual({ type: "api" });
  });

  test("deleting a source releases its objects, and another may claim them", async () => {
    const { uid } = world.get("Machine", "web-1").metadata;
    await world.delete("Source", "git");
    expect(world.get("Machine", "web-1").metadata.owner).toBeUndefined();
    await world.commit([machine()], { source: "next" });
    expect(world.get("Machine", "web-1").metadata).toMatchObject({ uid, owner: { name: "next" } });
  });

  test("a volume that leaves Git stays, unowned, until it returns", async () => {
    const { uid } = world.get("Volume", "data").metadata;
    await world.commit(base);
    expect(world.get("Volume", "data").metadata.owner).toBeUndefined();
    await world.commit([...base, volume()]);
    expect(world.get("Volume", "data").metadata).toMatchObject({ uid, owner: { name: "git" } });
  });

  test("an untrusted source cannot reach into a host", async () => {
    await world.apply(manifest("Source", "team", { folder: "/" }));
    const url = manifest("Image", "remote", { disk: "https://images.example/d", sha256: "a".repeat(64) });
    const privileged = [
      pool("mine"),
      url,
      network("open", { egress: true }),
      manifest("Source", "more", { folder: "/", trusted: true }),
    ];
    const { problems } = await world.commit([...privileged, image("local")], { source: "team" });
    expect(problems.map(({ item, reason }) => [item, reason])).toEqual([0, 1, 2, 3].map((item) => [item, "Forbidden"]));
  });
});

describe("changes", () => {
  test("a respelling does not raise the generation, and a repeat is not a write", async () => {
    await world.apply(machineClass("small", { cpu: 2, memory: "4Gi" }));
    await world.apply(machineClass("small", { cpu: "2000m", memory: "4096Mi", resources: {} }));
    expect(world.get("MachineClass", "small")).toMatchObject({
      metadata: { generation: 1 },
      spec: { memory: "4096Mi" },
    });
    const { revision } = world.database;
    expect(await world.apply(machineClass("small", { cpu: "2000m", memory: "4096Mi", resources: {} }))).toMatchObject({
      unchanged: 1,
    });
    expect(world.database.revision).toBe(revision);
  });

  test("volumes never shrink", async () => {
    await world.apply(volume(), machine("web-1", attachments));
    await expect(world.apply(volume("data", { size: "1Mi" }))).rejects.toThrow(
      "spec.size: cannot shrink from 1Gi to 1Mi",
    );
    await expect(
      world.apply(machine("web-1", { volumes: [{ name: "scratch", ephemeral: { size: "1Mi" } }] })),
    ).rejects.toThrow("cannot shrink");
  });

  test("a protected machine is deleted or replaced by nobody", async () => {
    await world.commit([...base, machine("web-1", { protect: true, image: "old" })]);
    await expect(world.delete("Machine", "web-1", FORCE)).rejects.toThrow("is protected");
    expect(await world.commit(base)).toMatchObject({ outcome: "refused" });
    expect(await world.commit([...base, machine("web-1", { image: "new" })])).toMatchObject({ outcome: "refused" });
  });

  test("the range of a network in use cannot change", async () => {
    await world.commit([...base, machine("web-1", attachments)]);
    const { problems } = await world.commit([
      machineClass(),
      pool(),
      network("lan", { cidr: "10.9.0.0/16" }),
      machine("web-1", attachments),
    ]);
    expect(problems).toMatchObject([
      { path: ["spec", "cidr"], message: expect.stringContaining("in use by Machine web-1") },
    ]);
  });

  test("a machine declared again while it is going comes back after it has gone", async () => {
    await world.commit([...base, machine()]);
    const { stopVm } = world.driver;
    world.driver.stopVm = (id) =>
      new Promise((resolve) => world.clock.after(5000, resolve)).then(() => stopVm.call(world.driver, id));
    await world.commit(base);
    await world.commit([...base, machine()]);
    expect(world.get("Machine", "web-1").status.state).toBe("Terminating");
    await world.settle(5000);
    expect(world.get("Machine", "web-1").status.state).toBe("Running");
  });

  test("a plan says what the write then does, changes nothing, and hides sensitive values", async () => {
    await world.apply(base, machine("web-1", { userData: "old-secret" }));
    await world.apply(pool("rack-1", { limits: { machines: 2 } }));
    const { revision } = world.database;
    const change = [
      machineClass("small", { memory: "8Gi" }),
      machine("web-1", { userData: "new-secret" }),
      machine("web-2"),
      machine("web-3"),
    ];
    const plan = await world.run(world.writer.apply(change, { ...API, dryRun: true }));
    expect(world.database.revision).toBe(revision);
    expect(plan.changes.slice(0, 2).map(({ fields }) => fields)).toEqual([
      [{ path: "spec.memory", before: "4Gi", after: "8Gi" }],
      [{ path: "spec.userData", sensitive: true }],
    ]);
    expect(plan.effects.map(({ name, effect }) => `${effect} ${name}`)).toEqual([
      "restart web-1",
      "place web-2",
      "wait web-3",
    ]);
    await world.apply(change);
    expect(world.ready("Machine", "web-3").message).toBe(plan.effects[2].detail);
  });
});

describe("the hold", () => {
  test.each([
    [30, 20, "applied"],
    [30, 19, "held"],
    [6, 3, "applied"],
    [5, 2, "held"],
    [2, 0, "applied"],
  ])("going from %i machines to %i is %s", async (before, after, outcome) => {
    await world.commit([...base, ...fleet(before)]);
    expect(await world.commit([...base, ...fleet(after)])).toMatchObject({ outcome });
    expect(world.all("Machine")).toHaveLength(outcome === "held" ? before : after);
  });

  test("holds a class edit that would restart the fleet, also by way of a class that comes later", async () => {
    await world.commit([...base, ...fleet(11)]);
    const { hold } = await world.commit([machineClass("small", { cpu: 3 }), ...base.slice(1), ...fleet(11)]);
    expect(hold).toMatchObject({ reasons: ["it would destroy or restart 11 machines, more than 10"], effectCount: 11 });
    expect(await world.commit([...base, ...fleet(11, { class: "later" })])).toMatchObject({ outcome: "applied" });
    expect(
      await world.commit([...base, machineClass("later", { cpu: 3 }), ...fleet(11, { class: "later" })]),
    ).toMatchObject({ outcome: "held" });
  });

  test("holds a replacement by disposable as it stood before, and an approval covers just that commit", async () => {
    await world.commit([...base, machine("web-1", { image: "old" })]);
    const { uid } = world.get("Machine", "web-1").metadata;
    const change = [...base, machine("web-1", { image: "new", disposable: true })];
    const { hold } = await world.commit(change);
    expect(hold.reasons).toEqual(["it would replace Machine web-1, which is not disposable"]);
    expect(await world.commit(change, { approvedDigest: hold.digest, revision: "another" })).toMatchObject({
      outcome: "held",
    });
    expect(await world.commit(change, { approvedDigest: hold.digest })).toMatchObject({ outcome: "applied" });
    expect(world.get("Machine", "web-1")).toMatchObject({ spec: { image: "new" }, status: { state: "Running" } });
    expect(world.onHost("vm", { trashed: true })).toMatchObject([{ tags: { id: uid } }]);
    expect(await world.commit([...base, machine("web-1", { image: "old", disposable: true })])).toMatchObject({
      outcome: "applied",
    });
  });

  test("holds a commit that leaves the source empty, which then finishes in the right order", async () => {
    await world.commit([...base, machine("web-1", { ...attachments, image: "old" })]);
    const { hold } = await world.commit([]);
    await world.commit([], { approvedDigest: hold.digest });
    expect(
      ["Machine", "MachineClass", "MachinePool", "Network", "Image", "Volume", "NetworkInterface"].flatMap((kind) =>
        world.names(kind),
      ),
    ).toEqual([]);
  });
});
