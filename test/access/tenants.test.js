// What an editor of one namespace can reach: not a Secret, not a host, and not its neighbours.
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { toWritten } from "../../src/resources/manifest.ts";
import { KINDS, Machine, MachineClass, MachinePool, Network, Secret, Source } from "../../src/resources/registry.ts";
import { callerWith, holder } from "../support/access.js";
import { machine, machineClass, machineSet, manifest, network, pool, volume } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

const TEAM = { namespace: "team" };
/** Every name in it starts with `rival`, so that a leak is easy to look for. */
const RIVAL = { namespace: "rival" };
const FROM_SECRET = { userDataFrom: { secret: "db", key: "password" } };
const KEY = { publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB" };
const secret = (password) => manifest("Secret", "db", { stringData: { password } }, TEAM);
const onLan = (wish) => ({ networkInterfaces: [{ name: "eth0", ephemeral: { network: "office", ...wish } }] });

let server;
let admin;
let editor;
let viewer;

function folderWith(...manifests) {
  const folder = path.join(folders, manifests[0].metadata.name);
  mkdirSync(folder);
  writeFileSync(path.join(folder, "all.yaml"), manifests.map((each) => JSON.stringify(each)).join("\n---\n"));
  return folder;
}
const folders = scratch();

async function trash(named) {
  await server.client.delete(Machine, named);
  await until(async () => !(await server.client.find(Machine, named)));
}

beforeAll(async () => {
  server = await startServer({ args: ["--allow-local", folders] });
  admin = callerWith(server, server.token);
  editor = await holder(server, "dev", "editor", { namespaces: ["team"] });
  viewer = await holder(server, "reader", "viewer", { namespaces: ["team"] });
  const lan = { cidr: "192.168.1.0/24", bridge: "br0", allocate: ["192.168.1.200-192.168.1.250"] };
  const scratchDisk = { volumes: [{ name: "tmp", ephemeral: { size: "1Gi" } }] };
  const ours = folderWith(machine("declared", {}, TEAM), machineSet("workers", {}, TEAM));
  const theirs = folderWith(machine("rival-declared", {}, RIVAL));
  await server.client.apply([
    ...[machineClass(), machineClass("rival-class"), pool("open"), pool("rival-pool", { namespaces: ["rival"] })],
    ...[
      secret("hunter2"),
      manifest("KeyPair", "ops", KEY, TEAM),
      network("office", lan, TEAM),
      volume("data", {}, TEAM),
    ],
    machine("vault", { ...FROM_SECRET, ...scratchDisk, keyPairs: ["ops"] }, TEAM),
    machine("old-vault", { ...FROM_SECRET, ...scratchDisk }, TEAM),
    machineSet("vaults", { spec: FROM_SECRET }, TEAM),
    machine("inline", { userData: "hunter2" }, TEAM),
    machine("printer", onLan({ ip: "192.168.1.10" }), TEAM),
    machine("rival-web", { class: "rival-class" }, RIVAL),
    machine("rival-old", { userData: "hunter2" }, RIVAL),
    manifest("Source", "ours", { folder: ours, namespaces: ["team"] }),
    manifest("Source", "rival-source", { folder: theirs, drift: "Report" }),
    manifest("Alert", "rival-alert", { format: "json", urlFrom: { secret: "absent", key: "url" } }),
  ]);
  await until(async () => {
    const { items } = await server.client.list(Machine);
    return items.length === 10 && items.every(({ status }) => status.state === "Running");
  });
  await Promise.all([trash({ name: "old-vault", ...TEAM }), trash({ name: "rival-old", ...RIVAL })]);
  await server.client.patch(Machine, { name: "rival-declared", ...RIVAL }, { spec: { power: "Off" } }, { force: true });
  await admin("POST", "/namespaces/rival/machines/rival-web/suspend", { duration: "1h" });
  await server.client.delete(MachineClass, { name: "rival-class" });
});

const refusal = (words) => ({ status: 403, text: expect.stringContaining(words) });
const apply = ({ call }, items, query = "") => call("POST", `/apply${query}`, { items: items.map(toWritten) });
const restore = (kind, name, fields) => editor.call("POST", "/trash/restore", { kind, name, ...TEAM, ...fields });

describe("namespaces", () => {
  const lists = [...KINDS.map(({ plural }) => `/${plural}`), "/events", "/drift", "/trash"];

  test("no list shows a sensitive value, or to a team anything of another namespace", async () => {
    const leaking = async (call) => {
      const answers = await Promise.all(lists.map((list) => call("GET", list)));
      expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
      expect(answers.filter(({ text }) => text.includes("hunter2"))).toEqual([]);
      return lists.filter((_, index) => answers[index].text.includes("rival"));
    };
    const telling = [
      "/machines",
      "/machineclasses",
      "/machinepools",
      "/sources",
      "/alerts",
      "/events",
      "/drift",
      "/trash",
    ];
    expect(await leaking(admin)).toEqual(expect.arrayContaining(telling));
    expect([await leaking(viewer.call), await leaking(editor.call)]).toEqual([[], []]);
    const names = async (kind) => (await viewer.client.list(kind)).items.map(({ metadata }) => metadata.name);
    expect((await viewer.call("GET", "/trash")).text).toContain("old-vault");
    expect(await Promise.all([MachineClass, MachinePool, Source].map(names))).toEqual([["small"], ["open"], ["ours"]]);
  });

  test("a watch across namespaces passes over the others, and a shared object leaves it without a word of them", async () => {
    await server.client.apply([machineClass("doomed"), machine("rival-user", { class: "doomed" }, RIVAL)]);
    const { resourceVersion } = (await viewer.client.list(Machine)).metadata;
    await server.client.apply([machine("rival-new", {}, RIVAL), machine("ours", {}, TEAM)]);
    await server.client.delete(MachineClass, { name: "doomed" });
    const [machines, classes] = [Machine, MachineClass].map((kind) => viewer.client.watch(kind, { resourceVersion }));
    expect((await machines.next()).value.object.metadata.name).toBe("ours");
    for await (const event of classes) {
      expect(JSON.stringify(event)).not.toContain("rival");
      if (event.type === "DELETED") break;
    }
  });

  test.each([
    ["GET", "/namespaces/rival/machines/NAME", "rival-web"],
    ["GET", "/namespaces/rival/machines/NAME/logs", "rival-web"],
    ["DELETE", "/namespaces/rival/machines/NAME", "rival-web"],
    ["GET", "/sources/NAME", "rival-source"],
    ["GET", "/sources/NAME/history", "rival-source"],
    ["GET", "/sources/NAME/inventory", "rival-source"],
    ["POST", "/sources/NAME/plan", "rival-source"],
    ["POST", "/sources/NAME/sync", "rival-source"],
    ["GET", "/alerts/NAME", "rival-alert"],
  ])("%s %s is refused alike whether or not there is such a thing", async (method, route, name) => {
    const [real, unreal] = await Promise.all(
      [name, "none"].map((each) => editor.call(method, route.replace("NAME", each))),
    );
    expect(real.status).toBeGreaterThanOrEqual(403);
    expect(real.text.replace(name, "none")).toBe(unreal.text);
  });

  test("applies, plans and restores are refused for an object beyond the token's namespaces", async () => {
    const beyond = refusal("good only in the namespaces team");
    for (const item of [machine("rival-web", {}, RIVAL), machineClass()]) {
      expect(await apply(editor, [machine("fine", {}, TEAM), item])).toMatchObject(beyond);
      expect(await apply(viewer, [item], "?dryRun=All")).toMatchObject(beyond);
      expect(await viewer.call("POST", "/plan", { items: [item] })).toMatchObject(beyond);
    }
    expect(await restore("Machine", "rival-old", RIVAL)).toMatchObject(beyond);
    expect(await server.client.find(Machine, { name: "fine", ...TEAM })).toBeUndefined();
  });

  test("a plan leaves out what it would do for other namespaces", async () => {
    const tight = { pool: "tight", tolerations: [{ operator: "Exists" }] };
    const limited = pool("tight", { limits: { cpu: 3 }, taints: [{ key: "apart", effect: "NoSchedule" }] });
    await server.client.apply([limited, machineClass("tiny", { cpu: 1 }), machine("hog", tight, TEAM)]);
    await until(async () => (await server.client.get(Machine, { name: "hog", ...TEAM })).status.state === "Running");
    await server.client.apply([machine("rival-waiter", tight, RIVAL)]);
    const affected = async ({ client }) =>
      (await client.plan([machine("hog", { ...tight, class: "tiny" }, TEAM)])).effects.map(({ name }) => name);
    expect([await affected(server), await affected(viewer)]).toEqual([["hog", "rival-waiter"], ["hog"]]);
  });

  test("a team plans, syncs and reads the history of the Source that is confined to it", async () => {
    expect((await editor.client.sync("ours")).status.objects).toBe(2);
    expect((await viewer.client.history("ours")).items).toHaveLength(1);
    const plan = await viewer.client.plan([machine("declared", { power: "Off" }, TEAM)]);
    expect(plan).toMatchObject({ source: "ours", effects: [{ name: "declared", effect: "stop" }] });
  });
});

describe("an editor", () => {
  test("makes, changes, reads the logs of, deletes and restores a machine of its own", async () => {
    const named = { name: "mine", ...TEAM };
    await editor.client.apply([machine("mine", { userData: "first", ...onLan({ ip: "192.168.1.222" }) }, TEAM)]);
    await editor.client.patch(Machine, named, { metadata: { labels: { a: "b" } } });
    expect((await server.client.get(Machine, named)).spec.userData).toBe("first");
    await until(async () => (await editor.call("GET", "/namespaces/team/machines/mine/logs")).status === 200);
    await editor.client.delete(Machine, named);
    await until(async () => (await restore("Machine", "mine")).status === 200);
    await until(async () => (await editor.client.get(Machine, named)).status.state === "Running");
  });

  test("is shown no sensitive value, nor whether a guess in a dry run is right", async () => {
    const named = { name: "inline", ...TEAM };
    const guess = async (userData) => [
      await editor.client.patch(Machine, named, { spec: { userData } }, { dryRun: "All" }),
      await editor.client.replace(Machine, machine("inline", { userData }, TEAM), { dryRun: "All" }),
      await editor.client.apply([machine("inline", { userData }, TEAM)], { dryRun: "All" }),
      await editor.client.plan([machine("inline", { userData }, TEAM)]),
      await viewer.client.apply([secret(userData)], { dryRun: "All" }),
    ];
    const right = await guess("hunter2");
    expect(await guess("wrong")).toEqual(right);
    const seen = [
      await editor.client.get(Secret, { name: "db", ...TEAM }),
      await editor.client.list(Secret),
      await editor.client.patch(Machine, named, { metadata: { labels: { a: "b" } } }),
      await editor.client.delete(Machine, named, { dryRun: "All" }),
    ];
    expect(JSON.stringify([right, seen])).not.toMatch(/hunter2|aHVudGVyMg/);
  });

  test.each([
    ["a Secret", secret("mine"), "holds secrets"],
    ["a machine that takes a Secret", machine("thief", FROM_SECRET, TEAM), "takes values from a Secret"],
    ["a set that takes a Secret", machineSet("thieves", { spec: FROM_SECRET }, TEAM), "takes values from a Secret"],
    ["a machine that has taken a Secret", machine("vault", {}, TEAM), "takes values from a Secret"],
    ["a set that has taken a Secret", machineSet("vaults", {}, TEAM), "takes values from a Secret"],
    ["such a machine's key", manifest("KeyPair", "ops", KEY, TEAM), "is used by Machine team/vault"],
    ["such a machine's disk", volume("vault-tmp", { size: "2Gi" }, TEAM), "is used by Machine team/vault"],
    ["a network with egress", network("out", { egress: true }, TEAM), "reaches into a host"],
    ["a network on a bridge", network("lan", { bridge: "br0" }, TEAM), "joins a bridge"],
    ["a LAN's settings", network("office", { cidr: "192.168.1.0/24" }, TEAM), "joins a bridge"],
    ["a claim to an address of a LAN", machine("dns", onLan({ ip: "192.168.1.53" }), TEAM), "outside allocate"],
    ["a claim to a MAC there", machineSet("s", { spec: onLan({ mac: "52:54:00:00:00:01" }) }, TEAM), "asks for a MAC"],
    [
      "an interface that does so",
      manifest("NetworkInterface", "n", { network: "office", ip: "192.168.1.2" }, TEAM),
      "LAN",
    ],
    ["what a Source declares", machine("declared", { power: "Off" }, TEAM), "only an admin may override"],
  ])("may not write %s, even by force or adoption", async (_, item, words) => {
    const adopting = { ...item, metadata: { ...item.metadata, annotations: { "drover/adopt": "true" } } };
    for (const query of ["", "?force=true", "?adopt=true", "?terraform=x&dryRun=All"])
      expect(await apply(editor, [adopting], query)).toMatchObject(refusal(words));
  });

  test("may not write a Source, Image, Alert, pool or class, even with no limit on namespaces", async () => {
    const roaming = await holder(server, "roaming", "editor");
    for (const item of [
      manifest("Source", "mine", { folder: folders, trusted: true }),
      manifest("Image", "mine", { disk: "local.qcow2" }),
      manifest("Alert", "mine", { format: "json", urlFrom: { secret: "db", key: "password", ...TEAM } }),
      pool("mine"),
      machineClass(),
    ])
      expect(await apply(roaming, [item])).toMatchObject(refusal("is shared by all namespaces"));
  });

  test("may not override a member of a Source's set, or delete a LAN, but may keep an address that it was given", async () => {
    const { items } = await editor.client.list(Machine, { fieldSelector: "metadata.owner.name=workers" });
    const forbidden = { reason: "Forbidden" };
    await expect(editor.client.delete(Machine, items[0].metadata, { force: true })).rejects.toMatchObject(forbidden);
    await expect(editor.client.delete(Network, { name: "office", ...TEAM })).rejects.toMatchObject(forbidden);
    await editor.client.patch(Machine, { name: "printer", ...TEAM }, { spec: { power: "Off" } });
  });

  test("gets into no machine that takes a Secret, nor at its disks in the trash", async () => {
    const toGuest = { name: "vault", ...TEAM };
    for (const opening of ["logs", "console", "dial"])
      await expect(editor.client[opening](toGuest, 22)).rejects.toThrow("takes values from a Secret");
    await editor.client.apply([machine("old-vault", {}, TEAM)]);
    expect(await restore("Machine", "old-vault", { replace: true })).toMatchObject(
      refusal("takes values from a Secret"),
    );
    expect(await restore("Volume", "old-vault-tmp")).toMatchObject(refusal("only an admin may restore it"));
  });

  test("cannot give an object the uid of a disk in another namespace's trash", async () => {
    const { id: uid } = JSON.parse((await admin("GET", "/trash")).text).items.find(({ name }) => name === "rival-old");
    await expect(editor.client.create(Machine, machine("twin", {}, { ...TEAM, uid }))).rejects.toThrow(
      "belongs to another",
    );
  });
});
