import { afterEach, beforeEach, expect, test } from "vitest";
import { FakeChat, force, setMode, tamper } from "../support/drift.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { simulate } from "../support/simulation.js";

const alert = (name, spec) => manifest("Alert", name, { format: "json", url: `http://127.0.0.1/${name}`, ...spec });
const base = [machineClass(), pool()];
const off = machine("web-1", { power: "Off" });

let world;
let chat;
beforeEach(async () => {
  world = await simulate();
  chat = new FakeChat(world);
  await world.apply(alert("ops"));
  await world.commit([...base, machine()]);
});
afterEach(() => expect(world.errors).toEqual([]));

async function restart() {
  await world.restart();
  chat.start();
}

test("an ordinary machine's life sends nothing and stores nothing", async () => {
  await world.commit([...base, off, machine("web-2")]);
  await world.commit([...base, off]);
  expect(await chat.titles(200_000)).toEqual([]);
  expect(world.database.history.flatMap(({ ids }) => ids).filter((id) => /^(Notice|Episode|Drift)/.test(id))).toEqual(
    [],
  );
});

test.each([
  ["a forced edit", () => force(world, off), "spec.power: declared On, found Off"],
  ["a killed guest", () => tamper(world, "web-1", () => ({ running: undefined })), "drover started it again"],
])("%s that is healed at once is one message, within 2 s", async (_, act, words) => {
  await act();
  expect(await chat.titles(1800)).toEqual(["drover: Resolved: drift: Machine web-1"]);
  expect(chat.taken[0].json.text).toContain(words);
  await restart();
  expect(await chat.titles(200_000)).toEqual([]);
  expect([...world.all("Episode"), ...world.all("Notice")]).toEqual([]);
});

test("lasting drift is told once, whatever restarts, and once more on recovery", async () => {
  await setMode(world, "Report");
  await force(world, off);
  expect(await chat.titles()).toEqual(["drover: Drift: Machine web-1"]);
  await force(world, machine("web-1", { power: "Off", disposable: true }));
  await restart();
  expect(await chat.titles(200_000)).toEqual([]);
  await setMode(world, "Heal");
  expect(await chat.titles(200_000)).toEqual(["drover: Resolved: drift: Machine web-1"]);
});

test("a fight of any length is a few messages", async () => {
  for (let round = 0; round < 300; round++) {
    await force(world, off);
    await world.settle(2000);
  }
  expect(await chat.titles()).toHaveLength(6);
  expect(await chat.titles(400_000)).toEqual(["drover: Resolved: drift: Machine web-1"]);
});

test("a burst is one digest that names some of its objects, and the outbox stays bounded", async () => {
  const fleet = (metadata) => Array.from({ length: 700 }, (_, index) => machine(`m-${index}`, {}, metadata));
  await world.commit([...base, machine(), ...fleet()]);
  await force(world, ...fleet({ labels: { by: "hand" } }));
  expect(world.all("Notice")).toHaveLength(501);
  expect(await chat.titles()).toEqual(["drover: 700 alerts: Resolved: drift (700)"]);
  expect(chat.taken[0].json).toMatchObject({
    omitted: 600,
    text: expect.stringMatching(/Machine m-0: .*and 690 more/s),
  });
  expect(world.all("Notice")).toEqual([]);
});

test("filters go by event, namespace and the labels as declared", async () => {
  const labelled = machine("web-1", {}, { labels: { team: "a" } });
  await world.commit([...base, labelled]);
  await world.apply(
    alert("by-event", { events: ["drift"] }),
    alert("by-namespace", { namespaces: ["default"] }),
    alert("by-label", { selector: { team: "a" } }),
    alert("other-event", { events: ["PoolLost"] }),
    alert("other-namespace", { namespaces: ["prod"] }),
    alert("other-label", { selector: { team: "b" } }),
  );
  await force(world, machine());
  await chat.titles();
  expect(chat.taken.map(({ json }) => json.alert).sort()).toEqual(["by-event", "by-label", "by-namespace", "ops"]);
});

test("a new Alert hears of what is still wrong, and not of what is past", async () => {
  await force(world, off);
  await world.apply(machine("stuck", { class: "missing" }));
  await chat.titles(50_000);
  await world.apply(alert("late", { stuckAfter: "5s" }));
  expect(await chat.titles(3000)).toEqual(["drover: Machine pending: Machine stuck"]);
});

test("a machine is told of once it has been pending for a minute, and again when it is placed", async () => {
  await world.apply(machine("stuck", { class: "missing" }));
  expect(await chat.titles(58_000)).toEqual([]);
  expect(await chat.titles()).toEqual(["drover: Machine pending: Machine stuck"]);
  expect(chat.taken[0].json.text).toContain("MachineClass missing");
  await world.apply(machineClass("missing"));
  expect(await chat.titles()).toEqual(["drover: Resolved: machine pending: Machine stuck"]);
  expect(chat.taken[0].json.text).toContain("placed on pool rack-1");
});

test("a lost pool is told of, and so is its return", async () => {
  const host = await addHost(world, "far");
  await world.apply(pool("remote", { host: "far" }));
  host.cut();
  expect(await chat.titles(400_000)).toEqual(["drover: Pool lost: MachinePool remote"]);
  expect(chat.taken[0].json.text).toContain("drover fence far");
  host.heal();
  expect(await chat.titles(40_000)).toEqual(["drover: Resolved: pool lost: MachinePool remote"]);
});

const tainted = [machineClass(), pool("rack-1", { taints: [{ key: "out", effect: "NoExecute" }] }), machine()];

test("an eviction that is over at once is one message", async () => {
  await world.commit([...tainted, pool("rack-2")]);
  expect(await chat.titles()).toEqual(["drover: Resolved: eviction: Machine web-1"]);
  expect(chat.taken[0].json.text).toContain("moved from pool rack-1 to pool rack-2");
  await restart();
  expect(await chat.titles()).toEqual([]);
});

test.each([
  ["there is room", [...tainted, pool("rack-2")], "moved from"],
  ["the taint goes", [...base, machine()], "no longer has to leave"],
])("an eviction that has to wait is told of, and again when %s", async (_, manifests, words) => {
  await world.commit(tainted);
  expect(await chat.titles()).toEqual(["drover: Eviction: Machine web-1"]);
  await world.commit(manifests);
  expect(await chat.titles()).toEqual(["drover: Resolved: eviction: Machine web-1"]);
  expect(chat.taken[0].json.text).toContain(words);
});
