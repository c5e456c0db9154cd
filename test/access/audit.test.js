import { beforeAll, expect, test } from "vitest";
import { Machine, Secret, Source } from "../../src/resources/registry.ts";
import { PAGES_KEPT, recordDeed, recordsIn } from "../../src/store/audit.ts";
import { State } from "../../src/store/state.ts";
import { accessClient, callerWith, holder } from "../support/access.js";
import { makeRepository } from "../support/git.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { API, FakeClock, simulate } from "../support/simulation.js";

const ADMIN = "the admin token from 127.0.0.1";
let server;
let admin;
let repository;
beforeAll(async () => {
  repository = makeRepository(scratch());
  repository.push({ "base.yaml": [machineClass(), pool()] });
  server = await startServer({ args: ["--repo", repository.bare] });
  admin = callerWith(server, server.token);
  await server.client.sync("default");
});

/** What the work puts on the trail, each record as one line. */
async function recordsOf(work) {
  const after = (await accessClient(server).audit({ limit: 1 })).items[0].revision;
  await work();
  const { items } = await accessClient(server).audit({ after });
  return items.map(({ by, action, object, detail }) => [by, action, object, detail].filter(Boolean).join(" | "));
}

test("writes are recorded with who made them and how, with fields' names and none of their values", async () => {
  const { client } = await holder(server, "dev", "editor");
  const web = { name: "web" };
  const records = await recordsOf(async () => {
    await client.create(Machine, machine("web", { userData: "hunter2" }), { terraform: "prod" });
    await client.patch(Machine, web, { spec: { userData: "hunter3", power: "Off" } }, { force: true });
    await client.patch(Machine, web, { spec: { power: "On" } }, { force: true, dryRun: "All" });
    await client.apply([machine("a"), machine("web")], { adopt: true });
    await client.apply([machine("a")]);
    await until(async () => (await client.get(Machine, web)).status.state === "Running");
    (await client.logs(web)).resume();
    await client.delete(Machine, web);
    await server.client.create(Secret, manifest("Secret", "db", { stringData: { password: "hunter2" } }));
  });
  const dev = "token dev from 127.0.0.1";
  expect(records).toEqual([
    `${dev} | create | Machine/default/web | as Terraform configuration prod`,
    `${dev} | update | Machine/default/web | by force; spec.power, spec.userData`,
    `${dev} | apply | by adoption; update 1, create 1: Machine/default/web, Machine/default/a`,
    `${dev} | logs | Machine/default/web`,
    `${dev} | delete | Machine/default/web`,
    `${ADMIN} | create | Secret/default/db`,
  ]);
});

test("a commit is one record with its author, and an approval is another", async () => {
  const many = Array.from({ length: 30 }, (_, index) => machine(`m-${index}`));
  const records = await recordsOf(async () => {
    repository.push({ "many.yaml": many });
    await server.client.sync("default");
    repository.push({ "many.yaml": [many[0]] });
    await server.client.approve("default", (await server.client.sync("default")).status.hold.digest);
  });
  const { revision } = (await server.client.get(Source, { name: "default" })).status;
  expect(records).toEqual([
    expect.stringMatching(
      /^author .+ <.+@.+> \| commit \| Source\/default \| \w{40}; create 30: Machine.*m-19, \.\.\.$/,
    ),
    expect.stringContaining(`${ADMIN} | approve | Source/default | hold `),
    expect.stringContaining(`${revision}; approved by ${ADMIN}; delete 29: `),
  ]);
});

test("tokens, fences and drains are recorded, but not what fails or is only tried", async () => {
  await server.client.apply([pool("far", { host: "kvm" })]);
  const records = await recordsOf(async () => {
    await holder(server, "ci", "viewer", { namespaces: ["a", "b"], expiresIn: "1d" });
    await admin("POST", "/tokens/ci/rotate");
    await admin("DELETE", "/tokens/ci");
    await admin("DELETE", "/tokens/ci");
    await admin("POST", "/hosts/kvm/fence");
    await admin("POST", "/machinepools/far/drain?dryRun=All");
    await admin("POST", "/machinepools/far/drain");
  });
  expect(records).toEqual([
    `${ADMIN} | create | Token/ci | role viewer; namespaces a,b; expiresIn 1d`,
    `${ADMIN} | rotate | Token/ci`,
    `${ADMIN} | revoke | Token/ci`,
    `${ADMIN} | fence | Host/kvm`,
    `${ADMIN} | drain | MachinePool/far`,
  ]);
});

test("a call that has no dry run refuses one, and so is never carried out off the record", async () => {
  const paths = ["sync", "approve", "rollback", "suspend", "resume"].map((verb) => `/sources/default/${verb}`);
  paths.push("/tokens", "/tokens/admin.token/rotate", "/hosts/kvm/fence", "/alerts/ops/test", "/key/rotate");
  const calls = [
    ...paths.map((path) => ["POST", path]),
    ["DELETE", "/tokens/ci"],
    ["DELETE", "/sources/default/drift"],
  ];
  for (const [method, path] of calls)
    expect((await admin(method, `${path}?dryRun=All`)).text, path).toContain("has no dry run");
});

test("refusals are recorded at a bounded rate, and a flood of strangers hides no token's", async () => {
  const { call } = await holder(server, "nosy", "viewer");
  const records = await recordsOf(async () => {
    await Promise.all(Array.from({ length: 100 }, () => callerWith(server, "hunter2")("GET", "/alerts/hunter2")));
    await call("DELETE", "/namespaces/default/machines/a");
    await server.client.apply([machineClass("last")]);
  });
  expect(records.length).toBeLessThan(40);
  expect(records[0]).toContain("a stranger from 127.0.0.1 | refused | GET /apis/drover/v1/alerts/:name");
  expect(records.at(-2)).toMatch(/^token nosy .* refused \| DELETE .*machines\/a \| this token is a viewer's/);
  expect(records.join()).not.toContain("hunter2");
});

test("drover audit filters the trail, which outlasts a SIGKILL", async () => {
  await server.kill();
  server = await startServer({ data: server.data });
  const { stdout } = await server.drover(["audit", "web", "--by", "token dev", "--action", "delete", "--since", "1h"]);
  expect(stdout).toMatch(/^TIME +BY +ACTION +OBJECT\n\S+Z +token dev from 127.0.0.1 +delete +Machine\/default\/web\n$/);
});

test("a record is stored in the same batch as its change, and a burst adds few rows", async () => {
  const world = await simulate();
  const writes = Array.from({ length: 500 }, (_, index) => world.writer.create(machineClass(`c-${index}`), API));
  await world.run(Promise.all(writes));
  const batch = world.database.history.find(({ ids }) => ids.includes("MachineClass/c-499"));
  expect(batch.bodies.filter((body) => body?.includes("AuditPage")).join()).toContain("MachineClass/c-499");
  expect(world.all("AuditPage").length).toBeLessThan(20);
});

test("each trail is bounded by itself, and text cannot forge a field", () => {
  const [state, clock] = [new State(), new FakeClock()];
  const record = (trail, by, detail) =>
    state.write((draft) => recordDeed(draft, clock, trail, { by, action: "x", object: "", detail }));
  record("admin", "eve\tdelete\n", "");
  for (let count = 0; count < 2000; count++) record("refusals", String(count), "long ".repeat(1000));
  expect(state.size({ kind: "AuditPage" })).toBe(PAGES_KEPT.refusals + 2);
  expect([...recordsIn(state, "refusals")][0]).toMatchObject({
    by: "1999",
    detail: expect.stringMatching(/^.{1000}$/),
  });
  expect([...recordsIn(state, "admin")]).toMatchObject([{ by: "eve delete ", action: "x" }]);
});
