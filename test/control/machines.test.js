import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { attachments, machine, machineClass, manifest, network, pool, volume } from "../support/manifests.js";
import { simulate } from "../support/simulation.js";

let world;
beforeEach(async () => {
  world = await simulate();
  await world.apply(machineClass(), network());
});
afterEach(() => expect(world.errors).toEqual([]));

const stateOf = (name) => world.get("Machine", name).status.state;
const whyNot = (name) => world.ready("Machine", name).message;

describe("placement", () => {
  test("a machine runs with its ephemeral attachments, and takes them with it", async () => {
    await world.apply(pool(), machine("web-1", attachments));
    expect(world.get("Machine", "web-1").status).toMatchObject({
      state: "Running",
      pool: "rack-1",
      networkInterfaces: [{ name: "eth0", ip: "10.1.0.2" }],
    });
    expect(world.vm("web-1").running).toMatchObject({ disks: [{ device: "scratch" }], nics: [{ ip: "10.1.0.2" }] });
    expect(world.get("MachinePool", "rack-1").status.resources).toEqual({
      cpu: 2,
      memory: "4Gi",
      disk: "1Gi",
      machines: 1,
    });
    await world.delete("Machine", "web-1");
    expect(["Machine", "Volume", "NetworkInterface"].flatMap((kind) => world.names(kind))).toEqual([]);
    expect([...world.onHost("vm"), ...world.onHost("disk")]).toEqual([]);
    expect(world.get("MachinePool", "rack-1").status.resources).toEqual({ cpu: 0, memory: "0", machines: 0 });
  });

  test("a pending machine says why, and is placed when room appears", async () => {
    const tainted = { taints: [{ key: "maintenance", effect: "NoSchedule" }] };
    await world.apply(
      pool("a", tainted),
      pool("b", tainted),
      pool("c", { limits: { memory: "4Gi" } }),
      machine("one"),
      machine("two"),
    );
    expect([stateOf("two"), whyNot("two")]).toEqual(["Pending", "0 of 3 pools fit: 2 tainted, 1 out of memory"]);
    await world.delete("Machine", "one");
    expect(world.get("Machine", "two").status).toMatchObject({ state: "Running", pool: "c" });
  });

  test("a machine waits for what it names, and says for what", async () => {
    await world.apply(
      pool(),
      machine("web-1", { class: "big", image: "debian", userDataFrom: { secret: "boot", key: "script" } }),
    );
    expect(whyNot("web-1")).toBe(
      "MachineClass big does not exist; Image debian does not exist; Secret boot does not exist",
    );
    await world.apply(
      machineClass("big"),
      manifest("Image", "debian", { disk: "d.qcow2" }),
      manifest("Secret", "boot", { stringData: { other: "x" } }),
    );
    expect(whyNot("web-1")).toBe("Secret boot has no key script");
    await world.apply(manifest("Secret", "boot", { stringData: { script: "x" } }));
    expect(stateOf("web-1")).toBe("Running");
  });

  test("a label added to a pool places the machine that selects it", async () => {
    await world.apply(pool(), machine("web-1", { poolSelector: { zone: "a" } }));
    expect(whyNot("web-1")).toBe("0 of 1 pools fit: 1 not selected");
    await world.apply(pool("rack-1", {}, { labels: { zone: "a" } }));
    expect(stateOf("web-1")).toBe("Running");
  });

  test("lowering a limit evicts nothing", async () => {
    await world.apply(pool(), machine());
    await world.apply(pool("rack-1", { limits: { machines: 0 } }));
    expect(stateOf("web-1")).toBe("Running");
  });

  test("pools on one host share its memory, and its cores four to one", async () => {
    world = await simulate({
      prepareDriver: (driver) => Object.assign(driver, { capacity: async () => ({ cpus: 1, memoryBytes: 2 ** 34 }) }),
    });
    await world.apply(
      machineClass(),
      pool("a"),
      pool("b"),
      ["x", "y", "z"].map((name) => machine(name)),
    );
    expect(whyNot("z")).toBe("0 of 2 pools fit: 2 out of cpu");
    await world.apply(
      machineClass("fat", { cpu: "1m", memory: "9Gi" }),
      pool("a", { cpuOvercommit: 5 }),
      machine("z", { class: "fat" }),
    );
    expect(whyNot("z")).toBe("0 of 2 pools fit: 1 out of cpu, 1 out of memory");
  });
});

describe("changes", () => {
  beforeEach(() =>
    world.apply(
      pool("rack-1", { limits: { cpu: 5 } }),
      machineClass("large", { cpu: 4 }),
      machine("web-1", attachments),
    ),
  );

  test("a machine that is off keeps its place and addresses", async () => {
    await world.apply(machine("web-1", { ...attachments, power: "off" }));
    expect(world.get("Machine", "web-1").status).toMatchObject({
      state: "Stopped",
      pool: "rack-1",
      networkInterfaces: [{ ip: "10.1.0.2" }],
    });
    expect(world.ready("Machine", "web-1").status).toBe("True");
  });

  test("a class change restarts the guest with its disks, once there is room", async () => {
    await world.apply(machine("other"));
    const before = world.vm("web-1").running;
    await world.apply(machine("web-1", { ...attachments, class: "large" }));
    expect(world.vm("web-1").running).toEqual(before);
    expect(whyNot("web-1")).toBe("pool rack-1 is out of cpu for class large, so the machine keeps its size");
    await world.delete("Machine", "other");
    expect(world.vm("web-1").running).toMatchObject({ size: { cpus: 4 }, disks: before.disks });
    expect(world.get("MachinePool", "rack-1").status.resources.cpu).toBe(4);
  });

  test("attachments are plugged, grown, replaced and unplugged without a restart", async () => {
    const { bootId } = world.vm("web-1").running;
    await world.apply(
      volume("data"),
      machine("web-1", {
        volumes: [
          { name: "scratch", ephemeral: { size: "2Gi" } },
          { name: "data", volume: "data" },
        ],
        networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan", ip: "10.1.0.9" } }],
      }),
    );
    expect(world.vm("web-1").running).toMatchObject({
      bootId,
      disks: [{}, { device: "data" }],
      nics: [{ ip: "10.1.0.9" }],
    });
    expect(world.onHost("disk").map(({ bytes }) => bytes)).toEqual([2 ** 31, 2 ** 30]);
    await world.apply(machine("web-1"));
    expect(world.vm("web-1").running).toMatchObject({ bootId, disks: [], nics: [] });
    expect(world.names("Volume")).toEqual(["data"]);
  });

  test("a mistyped network or volume unplugs nothing, and the change is made once it exists", async () => {
    const declare = (disk, net, ip) =>
      machine("web-1", {
        volumes: [{ name: "scratch", volume: disk }],
        networkInterfaces: [{ name: "eth0", ephemeral: { network: net, ip } }],
      });
    const before = structuredClone(world.vm("web-1").running);
    await world.apply(declare("data", "lam"));
    expect(whyNot("web-1")).toBe(
      "Volume data does not exist, so scratch stays as it is; Network lam does not exist, so eth0 stays as it is",
    );
    expect(world.vm("web-1").running).toEqual(before);
    await world.apply(declare("data", "lan", "10.7.0.2"));
    expect(world.vm("web-1").running).toEqual(before);
    await world.apply(volume("data"), declare("data", "lan"));
    await world.apply(declare("dtaa", "lan"));
    expect(world.vm("web-1").running).toMatchObject({
      disks: [{ id: world.get("Volume", "data").metadata.uid }],
      nics: before.nics,
    });
    await world.apply(declare("data", "dmz"));
    await world.apply(network("dmz", { cidr: "10.2.0.0/24" }));
    expect(world.vm("web-1").running).toMatchObject({ bootId: before.bootId, nics: [{ ip: "10.2.0.2" }] });
    expect(world.ready("Machine", "web-1").status).toBe("True");
  });

  test("new user data only marks the machine as outdated", async () => {
    const { bootId } = world.vm("web-1").running;
    await world.apply(machine("web-1", { ...attachments, userData: "#!/bin/sh" }));
    expect(world.vm("web-1").running.bootId).toBe(bootId);
    expect(world.get("Machine", "web-1").status.conditions).toContainEqual(
      expect.objectContaining({ type: "Outdated", status: "True" }),
    );
  });

  test("a guest that dies is started again, more slowly if it keeps dying", async () => {
    const kill = () => {
      world.driver.crash(world.vm("web-1").tags.id);
      return world.settle();
    };
    for (let deaths = 0; deaths < 3; deaths++) await kill();
    expect(world.get("Machine", "web-1").status).toMatchObject({ state: "Running", restarts: 3 });
    await kill();
    expect(world.ready("Machine", "web-1").reason).toBe("CrashLoop");
    await world.settle(1000);
    expect(stateOf("web-1")).toBe("Running");
  });

  test("a failing driver shows in the status, and is tried again", async () => {
    world.driver.createVm = async () => {
      throw new Error("no space left");
    };
    await world.apply(machine("other"));
    expect([stateOf("other"), whyNot("other")]).toEqual(["Starting", "no space left"]);
    delete world.driver.createVm;
    await world.settle(2000);
    expect(world.ready("Machine", "other").status).toBe("True");
  });
});

describe("attachments", () => {
  beforeEach(() => world.apply(pool("a"), pool("b")));

  test("an object of the same name that someone else made is neither adopted nor deleted", async () => {
    await world.apply(volume("web-1-scratch"), machine("web-1", attachments));
    expect(whyNot("web-1")).toBe("Volume web-1-scratch already exists and is not this machine's, so it is left alone");
    await world.delete("Machine", "web-1");
    expect(world.names("Volume")).toEqual(["web-1-scratch"]);
  });

  test("a standalone volume has one user at a time, survives it, and draws the next to its pool", async () => {
    const user = { volumes: [{ name: "data", volume: "data" }] };
    await world.apply(machine("filler"), volume(), machine("first", user), machine("second", user));
    const { pool: home } = world.get("Volume", "data").status;
    expect(whyNot("second")).toBe("Volume data is in use by Machine first");
    await world.delete("Machine", "filler");
    await world.delete("Machine", "first");
    expect(world.get("Machine", "second").status).toMatchObject({ state: "Running", pool: home });
    expect(world.onHost("disk")).toHaveLength(1);
  });

  test("an exhausted network is a reason to wait, and a fixed address is never handed to another", async () => {
    const on = (ip) => ({ networkInterfaces: [{ name: "eth0", ephemeral: { network: "tiny", ip } }] });
    await world.apply(network("tiny", { cidr: "10.2.0.0/30" }), machine("any", on()), machine("fixed", on("10.2.0.2")));
    expect(stateOf("fixed")).toBe("Running");
    expect(whyNot("any")).toBe("NetworkInterface any-eth0: Network tiny (10.2.0.0/30) has no free address");
    await world.delete("Machine", "fixed");
    expect(stateOf("any")).toBe("Running");
  });

  test("an address that was only asked for is given out once the asker has gone", async () => {
    const nic = (name, ip) => manifest("NetworkInterface", name, { network: "tiny", ip });
    await world.apply(
      network("tiny", { cidr: "10.2.0.0/30" }),
      nic("any"),
      nic("fixed", "10.2.0.2"),
      nic("outside", "10.2.0.1"),
    );
    expect(world.ready("NetworkInterface", "outside").reason).toBe("AddressOutOfRange");
    await world.delete("NetworkInterface", "fixed");
    expect(world.get("NetworkInterface", "any").status.ip).toBe("10.2.0.2");
  });
});

describe("deletion", () => {
  beforeEach(() => world.apply(pool(), machine("web-1", attachments)));

  test("what is in use waits for its users, names them, and takes no new ones", async () => {
    for (const [kind, name] of [
      ["MachineClass", "small"],
      ["MachinePool", "rack-1"],
      ["Network", "lan"],
    ]) {
      await world.delete(kind, name);
      expect(world.ready(kind, name).message).toMatch(/^in use by Machine web-1/);
    }
    await world.apply(machine("late"));
    expect(whyNot("late")).toBe("MachineClass small is being deleted");
    await world.delete("Machine", "web-1");
    expect(["MachineClass", "MachinePool", "Network"].flatMap((kind) => world.names(kind))).toEqual([]);
  });

  test("declaring it again calls off a deletion that is still waiting", async () => {
    await world.delete("MachineClass", "small");
    await world.apply(machineClass());
    expect(world.get("MachineClass", "small").metadata.deletionTimestamp).toBeUndefined();
    expect(world.ready("MachineClass", "small").status).toBe("True");
  });

  test("disks go to the trash for 7 days, unless the machine is disposable", async () => {
    await world.apply(machine("cattle", { ...attachments, disposable: true }));
    await world.delete("Machine", "cattle");
    await world.delete("Machine", "web-1");
    const trash = () =>
      ["vm", "disk"].flatMap((sort) => world.onHost(sort, { trashed: true })).map(({ tags }) => tags.name);
    world.clock.time += 6 * 86_400_000;
    await world.driver.sweep();
    expect(trash()).toEqual(["web-1", "web-1-scratch"]);
    world.clock.time += 86_400_000;
    await world.driver.sweep();
    expect(trash()).toEqual([]);
  });

  test("a volume dropped by the very change that makes its machine disposable still goes to the trash", async () => {
    await world.apply(machine("web-1", { disposable: true }));
    expect(world.onHost("disk", { trashed: true })).toHaveLength(1);
  });
});

test("a machine whose guest ignores the power button says how long that may last", async () => {
  await world.apply(pool(), machine("web-1"));
  world.driver.stopVm = () => new Promise(() => {});
  await world.apply(machine("web-1", { power: "Off", shutdownTimeout: "30s" }));
  expect(stateOf("web-1")).toBe("Running");
  expect(whyNot("web-1")).toBe("its guest is asked to shut down, and is stopped by force after 30s");
});
