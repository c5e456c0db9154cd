import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { counterCells } from "../../src/resources/kinds/machine-pool.ts";
import { countersOf } from "../../src/resources/pool-totals.ts";
import { tolerates } from "../../src/scheduler/constraints.ts";
import { attachments, machine, machineClass, manifest, network, pool, volume } from "../support/manifests.js";
import { API, simulate } from "../support/simulation.js";

const GIB = 2 ** 30;
const large = machineClass("large", { cpu: 8 });
const many = (prefix, count, spec) => Array.from({ length: count }, (_, index) => machine(`${prefix}${index}`, spec));

let world;
beforeEach(async () => {
  world = await simulate();
  await world.apply(machineClass(), network());
});
afterEach(() => expect(world.errors).toEqual([]));

const poolOf = (name) => world.get("Machine", name).status.pool;
const whyNot = (name) => world.ready("Machine", name).message;
const statusOf = (name) => world.get("MachinePool", name).status;
const countsOn = (...names) => names.map((name) => statusOf(name).resources.machines);

async function withHost(reported) {
  const prepareDriver = (driver) => Object.assign(driver, { capacity: async () => structuredClone(reported) });
  world = await simulate({ prepareDriver });
  await world.apply(machineClass());
}

test("a pool of lower priority is used only once the higher ones are full, however roomy it is", async () => {
  await world.apply(pool("spare", { priority: -1 }), pool("a", { limits: { machines: 2 } }));
  await world.apply(pool("b", { priority: 5, limits: { machines: 1 } }), many("m", 2));
  expect(countsOn("b", "a", "spare")).toEqual([1, 1, 0]);
  await world.apply(many("n", 3));
  expect(countsOn("b", "a", "spare")).toEqual([1, 2, 2]);
});

test("a toleration that no pool needed counts once a pool has that taint, and only for those that have it", async () => {
  const tolerations = [{ key: "gpu", operator: "Exists" }];
  await world.apply(pool("a", { limits: { machines: 1 } }), machine("first", { tolerations }));
  await world.apply(machine("plain"), machine("tolerant", { tolerations }));
  await world.apply(pool("b", { taints: [{ key: "gpu", effect: "NoSchedule" }] }));
  expect(["first", "plain", "tolerant"].map(poolOf)).toEqual(["a", undefined, "b"]);
});

describe("constraints", () => {
  test.each([
    [{ key: "gpu", value: "a" }, true],
    [{ key: "gpu", value: "b" }, false],
    [{ key: "gpu", operator: "Exists" }, true],
    [{ operator: "Exists" }, true],
    [{ value: "a" }, true],
    [{ key: "other", operator: "Exists" }, false],
    [{ operator: "Exists", effect: "NoExecute" }, false],
  ])("the toleration %j of gpu=a:NoSchedule is %s", (toleration, expected) => {
    const tolerations = [{ key: "", operator: "Equal", value: "", effect: "", ...toleration }];
    expect(tolerates(tolerations, { key: "gpu", value: "a", effect: "NoSchedule" })).toBe(expected);
  });

  test.each(["gpu", "constructor"])("the extended resource %s is handed out only as far as offered", async (name) => {
    const offering = pool("b", { limits: { resources: { [name]: 2 } } });
    await world.apply(
      machineClass("x", { resources: { [name]: 1 } }),
      pool("a"),
      offering,
      many("m", 3, { class: "x" }),
    );
    expect([poolOf("m0"), poolOf("m1"), whyNot("m2")]).toEqual(["b", "b", `0 of 2 pools fit: 2 out of ${name}`]);
    expect(statusOf("b")).toMatchObject({ resources: { extended: { [name]: 2 } }, fits: { x: 0 } });
  });

  test("the class or the image names an architecture, and a host or a simulated pool has one", async () => {
    await withHost({ architecture: "arm64" });
    const image = (architecture) => manifest("Image", "os", { disk: "os.qcow2", architecture });
    await world.apply(pool("arm"), pool("x86", { architecture: "amd64" }), image("amd64"));
    await world.apply(
      machineClass("arm", { architecture: "arm64" }),
      machine("by-class", { class: "arm" }),
      machine("by-image", { image: "os" }),
      machine("both", { class: "arm", image: "os" }),
    );
    expect([poolOf("by-class"), poolOf("by-image")]).toEqual(["arm", "x86"]);
    expect(whyNot("both")).toBe("0 of 2 pools fit: 1 not amd64, 1 not arm64");
    await world.apply(image("arm64"));
    expect(poolOf("both")).toBe("arm");
  });

  const zone = (name, machines) => pool(name, { limits: { machines } }, { labels: { zone: name } });

  test("a hard spread waits for the emptiest zone, and goes on when that has room or is gone", async () => {
    await world.apply(zone("a", 9), zone("b", 1), pool("bare"), many("m", 6, { spread: { label: "zone" } }));
    expect(countsOn("a", "b", "bare")).toEqual([2, 1, 0]);
    expect(whyNot("m5")).toContain("1 against the spread over zone, 1 at the limit of machines, 1 without the label");
    await world.apply(zone("b", 2));
    expect(countsOn("a", "b")).toEqual([3, 2]);
    await world.delete("MachinePool", "b");
    expect(countsOn("a")).toEqual([4]);
  });

  test("a soft spread takes the next best zone, and a pool without the label last", async () => {
    const spread = { label: "zone", mode: "Soft" };
    await world.apply(zone("a", 3), zone("b", 1), pool("bare"), many("m", 5, { spread }));
    expect(countsOn("a", "b", "bare")).toEqual([3, 1, 1]);
  });

  test("machines that are evicted keep their spread", async () => {
    await world.apply(zone("a", 9), many("m", 4, { spread: { label: "zone" } }));
    const taints = [{ key: "gone", effect: "NoExecute" }];
    await world.apply(zone("b", 99), zone("c", 9), pool("a", { taints }, { labels: { zone: "a" } }));
    expect(countsOn("a", "b", "c")).toEqual([0, 2, 2]);
  });

  test("a machine follows its volume when the volume's pool is deleted, or declared again", async () => {
    const user = { volumes: [{ name: "data", volume: "data" }] };
    await world.apply(pool("a"), volume(), machine("first", user));
    await world.delete("Machine", "first");
    await world.apply(pool("a", { limits: { machines: 0 } }), pool("b"), machine("second", user));
    expect(whyNot("second")).toBe("0 of 2 pools fit: 1 at the limit of machines, 1 away from its volumes");
    await world.delete("MachinePool", "a");
    expect(poolOf("second")).toBe("b");
    await world.delete("Machine", "second");
    await world.delete("MachinePool", "b");
    await world.apply(machine("third", user));
    await world.apply(pool("a"));
    expect([poolOf("third"), world.onHost("disk").length]).toEqual(["a", 1]);
  });
});

describe("fairness", () => {
  beforeEach(() => world.apply(large, pool("a", { limits: { cpu: 8 } })));

  test("room that frees up is kept for a large machine, also across a restart", async () => {
    await world.apply(many("old", 4));
    await world.apply(machine("big", { class: "large" }));
    await world.apply(many("new", 4));
    await world.delete("Machine", "old0");
    expect(whyNot("new0")).toBe("0 of 1 pools fit: 1 kept for Machine big");
    await world.restart();
    for (const name of ["old1", "old2", "old3"]) await world.delete("Machine", name);
    expect([poolOf("big"), poolOf("new0")]).toEqual(["a", undefined]);
  });

  test("a reservation comes good even if the server dies just as the last room frees up", async () => {
    let isFailing = false;
    const before = (controller) => {
      if (isFailing && controller === "scheduling") throw new Error("fake crash");
    };
    world.hooks = { before };
    await world.restart();
    await world.apply(many("old", 4));
    await world.apply(machine("big", { class: "large" }));
    for (const name of ["old0", "old1", "old2"]) await world.delete("Machine", name);
    isFailing = true;
    await world.delete("Machine", "old3");
    [isFailing, world.errors] = [false, []];
    await world.restart();
    expect(poolOf("big")).toBe("a");
  });

  test("the room goes to others when the large machine is deleted", async () => {
    await world.apply(many("old", 4));
    await world.apply(machine("big", { class: "large" }));
    await world.apply(machine("new"));
    await world.delete("Machine", "old0");
    await world.delete("Machine", "big");
    expect(poolOf("new")).toBe("a");
  });

  test("the room goes to others when the large machine is placed elsewhere", async () => {
    await world.apply(many("old", 4));
    await world.apply(machine("big", { class: "large" }));
    await world.apply(machine("new"));
    await world.delete("Machine", "old0");
    await world.apply(pool("b", { limits: { cpu: 8 } }));
    expect([poolOf("big"), poolOf("new")]).toEqual(["b", "a"]);
  });

  test("a machine blocks nobody from room that was free anyway, nor at all if it can never fit", async () => {
    await world.apply(machineClass("huge", { cpu: 9 }), machine("old"));
    await world.apply(machine("big", { class: "large" }), machine("never", { class: "huge" }));
    await world.apply(many("new", 4));
    expect(countsOn("a")).toEqual([4]);
    await world.delete("Machine", "big");
    await world.delete("Machine", "old");
    expect(poolOf("new3")).toBe("a");
  });

  test("of machines that come together, the largest are placed first", async () => {
    await world.apply(pool("b", { limits: { cpu: 8 } }), many("m", 4), machine("z", { class: "large" }));
    expect(countsOn("a", "b")).toEqual([1, 4]);
  });
});

describe("disk and counters", () => {
  const scratch = (size, more = []) => ({ volumes: [{ name: "scratch", ephemeral: { size } }, ...more] });

  test("volumes and boot disks count against limits.disk, also with no machine", async () => {
    await world.apply(pool("a", { limits: { disk: "4Gi" } }), volume());
    await world.apply(machine("one", { bootDiskSize: "2Gi", volumes: [{ name: "data", volume: "data" }] }));
    await world.apply(machine("two", scratch("2Gi")));
    expect([statusOf("a").resources.disk, whyNot("two")]).toEqual(["3Gi", "0 of 1 pools fit: 1 out of disk"]);
    await world.delete("Machine", "one");
    expect([statusOf("a").resources.disk, poolOf("two")]).toEqual(["3Gi", "a"]);
  });

  test("a volume grows, or is added, only once there is room", async () => {
    await world.apply(pool("a", { limits: { disk: "3Gi" } }), many("m", 2, scratch("1Gi")));
    await world.apply(machine("m0", scratch("3Gi", [{ name: "extra", ephemeral: { size: "2Gi" } }])));
    expect(whyNot("m0")).toContain("pool a is out of disk for 3Gi of Volume m0-scratch");
    const sizes = () => world.onHost("disk").map(({ bytes }) => bytes / GIB);
    expect(sizes()).toEqual([1, 1]);
    await world.delete("Machine", "m1");
    expect(sizes()).toEqual([3]);
    await world.apply(pool("a", { limits: { disk: "5Gi" } }));
    expect([sizes(), world.ready("Machine", "m0").status]).toEqual([[3, 2], "True"]);
  });

  test("a host short of disk takes no more and says so, and is written only when that changes", async () => {
    const disk = { totalBytes: 100 * GIB, freeBytes: 50 * GIB };
    await withHost({ disk });
    await world.apply(pool("a"));
    const writesWith = async (freeGib) => {
      const { revision } = world.database;
      disk.freeBytes = freeGib * GIB;
      await world.settle(61_000);
      return world.database.revision > revision;
    };
    expect([await writesWith(20), await writesWith(4), await writesWith(5.5)]).toEqual([false, true, false]);
    await world.apply(machine());
    expect(whyNot("web-1")).toBe("0 of 1 pools fit: 1 short of disk");
    expect(statusOf("a").conditions).toContainEqual(expect.objectContaining({ type: "DiskPressure", status: "True" }));
    await writesWith(7);
    expect(poolOf("web-1")).toBe("a");
  });

  test("each pool says how many more of each class fit, and totals count a shared host once", async () => {
    await withHost({ cpus: 4, memoryBytes: 64 * GIB });
    await world.apply(large, pool("a"), pool("b"), pool("c", { limits: { cpu: 4 } }), machine("m", { pool: "a" }));
    expect(["b", "c"].map((name) => statusOf(name).fits)).toEqual([
      { small: 7, large: 1 },
      { small: 2, large: 0 },
    ]);
    const total = counterCells(countersOf(world.all("MachinePool")));
    expect(total).toMatchObject({ Machines: "1", CPU: "2/16", Memory: "4Gi/64Gi", Fits: "small=7,large=1" });
    await world.apply(machineClass("large", { cpu: 3 }));
    expect(statusOf("c").fits.large).toBe(1);
  });
});

describe("deletion", () => {
  const publicKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"A".repeat(43)}`;
  const used = [
    [machineClass("own"), { class: "own" }],
    [manifest("Image", "os", { disk: "os.qcow2" }), { image: "os" }],
    [manifest("KeyPair", "ops", { publicKey }), { keyPairs: ["ops"] }],
    [manifest("Secret", "boot", { stringData: { a: "b" } }), { userDataFrom: { secret: "boot", key: "a" } }],
    [network("wan"), { networkInterfaces: [{ name: "eth0", ephemeral: { network: "wan" } }] }],
    [volume(), { volumes: [{ name: "data", volume: "data" }] }],
    [
      manifest("NetworkInterface", "nic", { network: "lan" }),
      { networkInterfaces: [{ name: "a", networkInterface: "nic" }] },
    ],
    [pool("own"), { pool: "own" }],
  ];

  test.each(used.map(([object, spec]) => [object.kind, object, spec]))(
    "a %s in use waits for its user, names it, and takes no new one",
    async (kind, object, spec) => {
      await world.apply(pool(), object, machine("user", spec));
      await world.delete(kind, object.metadata.name);
      expect(world.ready(kind, object.metadata.name).message).toMatch(/^in use by Machine user/);
      await world.apply(machine("late", spec));
      expect([world.ready("Machine", "user").status, poolOf("late")]).toEqual(["True", undefined]);
      await world.delete("Machine", "user");
      expect([world.get(kind, object.metadata.name), poolOf("late")]).toEqual([undefined, undefined]);
    },
  );

  test("removing all of them and their users in one commit finishes", async () => {
    const spec = Object.assign({}, ...used.map(([, each]) => each), { volumes: attachments.volumes });
    const objects = used.map(([object]) => object).filter(({ kind }) => kind !== "Volume");
    const set = manifest("MachineSet", "set", { template: { spec: { ...spec, networkInterfaces: [] } } });
    await world.commit([...objects, machine("user", spec), set]);
    expect(world.onHost("vm")).toHaveLength(2);
    await world.commit([], { approvedDigest: (await world.commit([])).hold.digest });
    expect([...objects, set].flatMap(({ kind, metadata }) => world.get(kind, metadata.name) ?? [])).toEqual([]);
    expect([world.names("Machine"), world.names("Volume")]).toEqual([[], []]);
  });
});

test("a machine is stored with its placement, so it runs after two waits for the database", async () => {
  await world.apply(pool("a"));
  const appendsBefore = world.database.history.length;
  await world.run(world.writer.create(machine("web"), API));
  expect([world.get("Machine", "web").status.state, ...countsOn("a")]).toEqual(["Running", 1]);
  expect(world.database.history.length - appendsBefore).toBe(2);
});

test("a stream of creates does not rewrite a pool for each, and its count is right once the stream pauses", async () => {
  await world.apply(pool("a"));
  for (const each of many("m", 900)) await world.clock.run(world.writer.create(each, API));
  await world.settle(50);
  expect(countsOn("a")).toEqual([900]);
  expect(world.database.history.filter(({ ids }) => ids.includes("MachinePool/a")).length).toBeLessThan(510);
  await world.clock.run(world.writer.create(machine("alone"), API));
  expect(countsOn("a")).toEqual([901]);
});

test("machines with the very same spec are told apart by their namespaces", async () => {
  const { spec, ...rest } = machine("m");
  const twins = ["shop", "default", "lab"].map((namespace) => ({ ...rest, spec, metadata: { name: "m", namespace } }));
  await world.apply(pool("theirs", { namespaces: ["shop"], priority: 1 }), pool("common"));
  await world.apply(twins);
  expect(world.all("Machine").map(({ status }) => status.pool)).toEqual(["theirs", "common", "common"]);
});
