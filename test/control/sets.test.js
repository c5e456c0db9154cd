import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { isReady } from "../../src/resources/object.ts";
import { redact } from "../../src/resources/sensitive.ts";
import { attachments, machine, machineClass, machineSet, manifest, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { API, MemoryDatabase, simulate } from "../support/simulation.js";

const KEYS = ["Ju", "Jv"].map((end) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"A".repeat(41)}${end}`);
const image = (name, disk = `${name}.qcow2`) => manifest("Image", name, { disk });
const base = [machineClass(), machineClass("big", { cpu: 4 }), network(), pool(), image("old"), image("new")];
const web = (fields, metadata) => machineSet("web", { replicas: 4, ...fields }, metadata);

let world;
beforeEach(async () => {
  world = await simulate();
});
afterEach(() => expect(world.errors).toEqual([]));

const members = () => world.names("Machine");
const kept = (names) => members().filter((name) => names.includes(name)).length;
const setIsReady = () => isReady(world.get("MachineSet", "web"));
const verdict = () => world.ready("MachineSet", "web");

/** From now on, the most machines and the fewest running guests that there are after any write. */
function extremes() {
  const seen = { most: 0, fewest: Number.POSITIVE_INFINITY };
  world.store.onWrite(() => {
    const all = [...world.store.head.all({ kind: "Machine" })];
    const runs = ({ metadata, internal }) =>
      !metadata.deletionTimestamp &&
      internal?.observed?.bootId &&
      internal.wanted.config.size.cpus === world.vm(metadata.name).running?.size.cpus;
    seen.most = Math.max(seen.most, all.length);
    seen.fewest = Math.min(seen.fewest, all.filter(runs).length);
  });
  return seen;
}

function breakImage(name) {
  const { createVm } = world.driver;
  world.driver.createVm = async (tags, boot, ...rest) => {
    if (boot.image?.disk === `${name}.qcow2`) throw new Error("fake broken image");
    return createVm.call(world.driver, tags, boot, ...rest);
  };
}

describe("scaling", () => {
  beforeEach(() => world.apply(base));

  test("members are disposable children, and go with the set", async () => {
    await world.apply(web({ labels: { app: "web" }, spec: attachments }));
    expect(world.get("MachineSet", "web").status).toMatchObject({ replicas: 4, readyReplicas: 4, updatedReplicas: 4 });
    expect(setIsReady()).toBe(true);
    expect(world.all("Machine")[0]).toMatchObject({
      metadata: { name: expect.stringMatching(/^web-\w{8}$/), labels: { app: "web" }, owner: { type: "parent" } },
      spec: { disposable: true },
    });
    await world.delete("MachineSet", "web");
    expect(["MachineSet", "Machine", "Volume"].flatMap((kind) => world.names(kind))).toEqual([]);
  });

  test("scaling down takes the members that wait first", async () => {
    await world.apply(pool("rack-1", { limits: { machines: 3 } }), web({ replicas: 5 }));
    expect(verdict().message).toMatch(/^3 of 5 members are ready; Machine web-\w+: 0 of 1 pools fit/);
    const running = world.onHost("vm").map(({ tags }) => tags.name);
    await world.apply(web({ replicas: 3 }));
    expect(members()).toEqual(running.sort());
  });

  test("a member that is deleted by force is made up for, and one that is changed is put back", async () => {
    await world.apply(web());
    const [first, second] = members();
    await expect(world.delete("Machine", first)).rejects.toThrow("owned by MachineSet web");
    await world.delete("Machine", first, { ...API, force: true });
    await world.run(world.writer.apply([machine(second, { power: "Off", disposable: true })], { ...API, force: true }));
    expect([members().length, kept([first]), world.get("Machine", second).status.state]).toEqual([4, 0, "Running"]);
  });

  test("no write is larger than a batch, and a restart writes nothing", async () => {
    let largest = 0;
    world.store.onWrite((changes) => {
      largest = Math.max(largest, changes.filter(({ kind }) => kind === "Machine").length);
    });
    await world.apply(web({ replicas: 1200 }));
    expect([setIsReady(), largest]).toEqual([true, 200]);
    const { revision } = world.database;
    await world.restart();
    expect(world.database.revision).toBe(revision);
  });

  test("scaling down and rolling keep the spread", async () => {
    const zones = ["a", "b", "c"].map((zone) => pool(zone, {}, { labels: { zone } }));
    const spread = (replicas, name) => web({ replicas, spec: { image: name, spread: { label: "zone" } } });
    const counts = () => ["a", "b", "c"].map((name) => world.get("MachinePool", name).status.resources.machines);
    await world.apply(zones, spread(12, "old"));
    await world.apply(spread(6, "old"));
    expect(counts()).toEqual([2, 2, 2]);
    await world.apply(spread(6, "new"));
    expect(counts()).toEqual([2, 2, 2]);
  });

  test("protection keeps the set, or its members", async () => {
    await world.apply(web({ protect: true }));
    await expect(world.delete("MachineSet", "web")).rejects.toThrow("spec.protect");
    await world.apply(web({ spec: { protect: true } }));
    await expect(world.delete("MachineSet", "web")).rejects.toThrow("spec.template.spec.protect");
    await world.apply(web({ replicas: 1, spec: { protect: true } }));
    expect([members().length, verdict().reason]).toEqual([4, "Protected"]);
    await world.apply(web({ replicas: 1 }));
    expect(members()).toHaveLength(1);
  });

  test("what the template names is in use, and its user data is sensitive", async () => {
    await world.apply(web({ replicas: 0, spec: { userData: "secret" } }));
    await world.delete("MachineClass", "small");
    expect(world.ready("MachineClass", "small").message).toBe("in use by MachineSet web");
    expect(JSON.stringify([redact(world.get("MachineSet", "web")), ...world.database.rows])).not.toContain("secret");
  });

  test.each([
    [{ spec: { volumes: [{ name: "data", volume: "data" }] } }, "only one machine"],
    [{ spec: { networkInterfaces: [{ name: "a", ephemeral: { network: "lan", ip: "10.1.0.9" } }] } }, "only one"],
    [{ maxSurge: 0, maxUnavailable: "0%" }, "nothing could be replaced"],
    [{ maxSurge: "120%" }, "such as 1 or 25%"],
    [{ replicas: 50_001 }, "50000"],
    [{ spec: { userData: "a", userDataFrom: { secret: "a", key: "a" } } }, "together"],
  ])("refuses %j", (fields, cause) => expect(() => web(fields)).toThrow(cause));
});

describe("rolling", () => {
  beforeEach(() => world.apply(base));

  test.each([
    [{ maxSurge: 1, maxUnavailable: 0 }, 9, 8],
    [{ maxSurge: 0, maxUnavailable: 3 }, 8, 5],
    [{}, 10, 6],
  ])("with %j there are at most %i machines and at least %i run", async (pace, most, fewest) => {
    await world.apply(web({ replicas: 8, ...pace, spec: { image: "old" } }));
    const [old, seen] = [members(), extremes()];
    await world.apply(web({ replicas: 8, ...pace, spec: { image: "new" } }));
    expect([kept(old), setIsReady(), seen.most]).toEqual([0, true, most]);
    expect(seen.fewest).toBeGreaterThanOrEqual(fewest);
  });

  test.each([
    ["a KeyPair", (version) => manifest("KeyPair", "ops", { publicKey: KEYS[version] }), { keyPairs: ["ops"] }],
    ["an Image", (version) => image("os", `${version}.qcow2`), { image: "os" }],
    [
      "a Secret",
      (version) => manifest("Secret", "boot", { stringData: { script: `${version}` } }),
      { userDataFrom: { secret: "boot", key: "script" } },
    ],
  ])("editing %s rolls the set", async (_, input, spec) => {
    await world.apply(input(0), web({ spec }));
    const [old, seen] = [members(), extremes()];
    await world.apply(input(1));
    expect([kept(old), setIsReady(), seen.fewest >= 3]).toEqual([0, true, true]);
  });

  test("a respelling, new labels and power replace nothing", async () => {
    const sized = (size) => ({ volumes: [{ name: "scratch", ephemeral: { size } }] });
    await world.apply(web({ spec: sized("1Gi") }));
    const old = members();
    await world.apply(web({ labels: { tier: "a" }, spec: { ...sized("1024Mi"), power: "Off", disposable: true } }));
    expect([members(), setIsReady()]).toEqual([old, true]);
    expect(world.get("Machine", old[0])).toMatchObject({
      metadata: { labels: { tier: "a" } },
      status: { state: "Stopped" },
    });
  });

  test("it stops when new members do not become ready, says so, and goes on with the next template", async () => {
    await world.apply(image("fixed"), web({ spec: { image: "old" } }));
    const old = members();
    breakImage("new");
    await world.apply(web({ spec: { image: "new" } }));
    await world.settle(60_000);
    expect([kept(old), members().length, verdict().reason]).toEqual([4, 5, "RolloutStalled"]);
    expect(verdict().message).toMatch(/waits for Machine web-\w+: fake broken image/);
    expect(world.all("Event").filter(({ reason }) => reason === "RolloutStalled")).toHaveLength(1);
    await world.apply(web({ spec: { image: "fixed" } }));
    expect([kept(old), setIsReady()]).toEqual([0, true]);
  });

  test("a new member that merely never comes up stalls it after ten minutes", async () => {
    await world.apply(web({ spec: { image: "old" } }));
    const old = members();
    world.driver.startVm = () => new Promise(() => {});
    await world.apply(web({ spec: { image: "new" } }));
    await world.settle(9 * 60_000);
    expect(verdict().reason).toBe("RollingOut");
    await world.settle(60_000);
    expect([kept(old), verdict().reason]).toEqual([4, "RolloutStalled"]);
  });

  test("a drain takes down no more members at once than maxUnavailable", async () => {
    await addHost(world, "kvm-1");
    await world.apply(web({ maxUnavailable: 1 }));
    let most = 0;
    world.store.onWrite(() => {
      most = Math.max(most, [...world.store.head.all({ kind: "Machine" })].filter((each) => !isReady(each)).length);
    });
    await world.apply(pool("far", { host: "kvm-1" }), pool("rack-1", { taints: [{ key: "x", effect: "NoExecute" }] }));
    await world.settle(5000);
    expect([world.get("MachinePool", "far").status.resources.machines, most, setIsReady()]).toEqual([4, 1, true]);
  });

  test("nothing is given up for a template that names what is not there", async () => {
    await world.apply(web({ maxSurge: 0 }));
    const old = members();
    await world.apply(web({ maxSurge: 0, spec: { class: "typo" } }));
    expect([members(), verdict().message]).toEqual([old, "MachineClass typo does not exist"]);
  });

  test("a full fleet rolls within maxUnavailable", async () => {
    await world.apply(pool("rack-1", { limits: { machines: 4 } }), web({ spec: { image: "old" } }));
    const [old, seen] = [members(), extremes()];
    await world.apply(web({ spec: { image: "new" } }));
    expect([kept(old), setIsReady(), seen.fewest]).toEqual([0, true, 3]);
  });

  test.each([{ poolSelector: { zone: "typo" } }, { class: "huge" }])(
    "a template with %j, which fits nowhere, costs no old member",
    async (spec) => {
      await world.apply(pool("rack-1", { limits: { cpu: 64 } }), machineClass("huge", { cpu: 65 }), web());
      const old = members();
      await world.apply(web({ spec }));
      expect([kept(old), verdict().reason]).toEqual([4, "RolloutStalled"]);
    },
  );

  test("a single member hands its fixed address to the next", async () => {
    const networkInterfaces = [{ name: "eth0", ephemeral: { network: "lan", ip: "10.1.0.9" } }];
    for (const name of ["old", "new"])
      await world.apply(web({ replicas: 1, spec: { image: name, networkInterfaces } }));
    expect(world.all("Machine")).toMatchObject([{ spec: { image: "new" }, status: { state: "Running" } }]);
  });

  test.each([
    ["the template's class", () => web({ spec: { disposable: false, class: "big" } })],
    ["the class itself", () => machineClass("small", { cpu: 4 })],
  ])("a change of %s resizes members that are not disposable one by one, in place", async (_, edit) => {
    await world.apply(web({ spec: { disposable: false } }));
    const [old, seen] = [members(), extremes()];
    await world.apply(edit());
    expect([members(), setIsReady(), seen.fewest]).toEqual([old, true, 3]);
    expect(old.map((name) => world.vm(name).running.size.cpus)).toEqual([4, 4, 4, 4]);
  });

  test("with maxUnavailable 0, a class edit replaces disposable members by a surge", async () => {
    await world.apply(web({ maxUnavailable: 0 }));
    const [old, seen] = [members(), extremes()];
    await world.apply(machineClass("small", { cpu: 4 }));
    expect([kept(old), setIsReady(), seen.fewest]).toEqual([0, true, 4]);
  });

  test("members that are not disposable are replaced only for the revision that was approved", async () => {
    const pets = (name, revision) =>
      web({ spec: { image: name, disposable: false } }, { annotations: { "drover/approve-revision": revision } });
    await world.apply(pets("old", "1"));
    const old = members();
    await world.apply(pets("new", "1"));
    expect([members(), verdict().reason]).toEqual([old, "NeedsApproval"]);
    expect(verdict().message).toContain('drover/approve-revision: "2"');
    await world.apply(pets("new", "2"));
    expect([kept(old), setIsReady(), world.onHost("vm", { trashed: true }).length]).toEqual([0, true, 4]);
  });
});

describe("the hold", () => {
  const commit = (manifests, options) => world.commit([...base.slice(1), ...manifests], options);
  const fleet = (replicas, spec) => [machineClass(), web({ replicas, spec: { image: "old", ...spec } })];

  test.each([
    ["a rolling update", fleet(20, { image: "new" }), undefined],
    ["a class edit", [machineClass("small", { cpu: 1 }), fleet(20)[1]], undefined],
    ["scaling down by half", fleet(10), undefined],
    ["scaling down by more", fleet(9), "11 machines"],
    ["scaling down within a rolling update", fleet(5, { image: "new" }), "15 machines"],
    ["removing the set", [machineClass()], "20 machines"],
  ])("%s", async (_, next, cause) => {
    await commit(fleet(20));
    const { outcome, hold } = await commit(next);
    expect(outcome).toBe(cause ? "held" : "applied");
    if (cause) expect(hold.reasons[0]).toContain(cause);
    if (cause) expect((await commit(next, { approvedDigest: hold.digest })).outcome).toBe("applied");
    expect(world.all("MachineSet").every(isReady)).toBe(true);
  });

  test("members count among the source's machines", async () => {
    await commit([...fleet(10), machine("a"), machine("b"), machine("c")]);
    expect((await commit(fleet(10))).outcome).toBe("applied");
  });

  test("replacing members that were not disposable waits for approval, once", async () => {
    await commit(fleet(2, { disposable: false }));
    const [old, next] = [members(), fleet(2, { image: "new" })];
    const { hold } = await commit(next);
    expect(hold.reasons).toEqual([expect.stringContaining("not disposable")]);
    await commit(next, { approvedDigest: hold.digest });
    expect([kept(old), setIsReady(), world.onHost("vm", { trashed: true }).length]).toEqual([0, true, 2]);
  });
});

describe("losses", () => {
  const GRACE_MS = 50_000;

  test.each([
    [true, 2],
    [false, 0],
  ])("with disposable %s, %i members of a lost host are made up for until it returns", async (disposable, lost) => {
    const host = await addHost(world, "kvm-1");
    await world.apply(base, pool("far", { host: "kvm-1" }), web({ spec: { disposable } }));
    const old = members();
    host.cut();
    await world.settle(3 * GRACE_MS);
    expect([members(), setIsReady()]).toEqual([old, false]);
    await world.settle(5 * GRACE_MS);
    expect([members().length, kept(old), setIsReady()]).toEqual([4 + lost, 4, disposable]);
    host.heal();
    await world.settle(GRACE_MS);
    expect([members().length, world.onHost("vm").length + host.onHost("vm").length, setIsReady()]).toEqual([
      4,
      4,
      true,
    ]);
  });

  test("the members of a fenced host are made up for once", async () => {
    const host = await addHost(world, "kvm-1");
    await world.apply(base, pool("far", { host: "kvm-1" }), web());
    host.powerOff();
    await world.settle(2 * GRACE_MS);
    world.store.write((draft) => draft.put({ ...draft.get({ kind: "Host" }, "kvm-1"), fenced: true }));
    await world.settle();
    expect([members().length, world.onHost("vm").length, setIsReady()]).toEqual([4, 4, true]);
  });

  test("after a lost store, members take over their guests and no other, and still roll", async () => {
    await world.apply(base, web({ spec: { ...attachments, image: "old" } }), machine("web-bcdfghjk"));
    const before = structuredClone(world.journal.entries);
    const old = members().filter((name) => name !== "web-bcdfghjk");
    world.database = new MemoryDatabase();
    await world.restart();
    await world.apply(base, web({ spec: { ...attachments, image: "old" } }));
    expect([members(), setIsReady()]).toEqual([old, true]);
    expect(world.journal.entries).toEqual(before);
    await world.apply(image("old", "patched.qcow2"));
    expect([kept(old), setIsReady()]).toEqual([0, true]);
  });
});
