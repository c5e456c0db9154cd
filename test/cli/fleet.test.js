// The commands against the real server, with simulated pools.
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { scratch, startServer, until } from "../support/server.js";
import { startDrover } from "./drover.js";

let server;
let folder;
const run = (line, ...more) => server.drover([...line.split(" "), ...more]);
const begin = (line) => startDrover(line.split(" "), { env: server.env });

/** Writes manifests one to a line of a YAML file, so that the Nth is on line 2N - 1. */
function fileOf(...manifests) {
  const file = path.join(fs.mkdtempSync(path.join(folder, "apply-")), "a.yaml");
  fs.writeFileSync(file, manifests.map((each) => JSON.stringify({ apiVersion: "drover/v1", ...each })).join("\n---\n"));
  return file;
}

const machine = (namespace, name, spec, labels) => ({
  kind: "Machine",
  metadata: { name, namespace, labels },
  spec: { class: "small", ...spec },
});

beforeAll(async () => {
  folder = scratch();
  server = await startServer();
  await run("init simulated", path.join(folder, "fleet"));
  const applied = await run("apply --wait -f", path.join(folder, "fleet"));
  expect(applied).toMatchObject({ code: 0, stdout: expect.stringContaining("7 objects ready (2 simulated machines)") });
});

test("the simulated template runs, and says that it is simulated", async () => {
  const { stdout } = await run("get VMs");
  expect(stdout).toMatch(/^NAME +STATE +POOL +CLASS +ADDRESSES +AGE\n/);
  expect(stdout).toMatch(/\ndb-1 +Running +rack-2 \(simulated\) +small +10\.1\.0\.10 /);
  expect((await run("get pools")).stdout).toMatch(/\nrack-1 +simulated /);
});

test("get prints an object for one name, and items otherwise", async () => {
  expect(JSON.parse((await run("get machine web-1 -o json")).stdout).status.state).toBe("Running");
  expect(parse((await run("get machines -l app=db -o yaml")).stdout).items).toMatchObject([
    { metadata: { name: "db-1" } },
  ]);
  expect(JSON.parse((await run("get machines -n empty -o json")).stdout)).toEqual({ items: [] });
  expect((await run("get vm/web-1 pool/rack-1 -o name")).stdout).toBe("machine/web-1\nmachinepool/rack-1\n");
});

test("a missing name fails the command, and the others are still shown", async () => {
  expect(await run("get vm nope web-1 -o name")).toEqual({
    code: 1,
    stdout: "machine/web-1\n",
    stderr: "error: Machine nope not found\n",
  });
});

test("commands on many objects show each, in order", async () => {
  const names = Array.from({ length: 120 }, (_, index) => `m-${100 + index}`);
  const spec = { pool: "absent", volumes: [{ name: "disk", volume: "shared" }] };
  const shared = { kind: "Volume", metadata: { name: "shared", namespace: "many" }, spec: { size: "3Gi" } };
  await run("apply -f", fileOf(shared, ...names.map((name) => machine("many", name, spec))));
  expect((await run("describe vms -n many")).stdout.match(/volume\/shared +standalone +3Gi/g)).toHaveLength(120);
  const backwards = names.toReversed();
  expect((await run("get vm -n many -o name", ...backwards)).stdout.match(/m-\d+/g)).toEqual(backwards);
  const { code, stdout, stderr } = await run("delete vm -n many --wait nope", ...names);
  expect([code, stdout.match(/m-\d+/g), stderr]).toEqual([1, names, expect.stringContaining("nope")]);
  await run("delete volume shared -n many --wait");
});

test("describe shows owner, attachments and events", async () => {
  const { stdout } = await run("describe machine db-1");
  expect(stdout).toMatch(/Owner: +the API/);
  expect(stdout).toMatch(/data +volume\/db-data +standalone +20Gi/);
  expect(stdout).toMatch(/eth0 +networkinterface\/db-1-eth0 +ephemeral .*10\.1\.0\.10/);
  expect(stdout).toMatch(/Events:\n +AGE .*\n.*Normal/);
});

test("events can be narrowed to one object", async () => {
  const { items } = JSON.parse((await run("events vm/db-1 -o json")).stdout);
  expect(new Set(items.map(({ involvedObject }) => involvedObject.name))).toEqual(new Set(["db-1"]));
});

test("no description, list or dry run shows a sensitive value", async () => {
  const declared = (word) =>
    fileOf(machine("hush", "a", { userData: word }), {
      kind: "Secret",
      metadata: { name: "a", namespace: "hush" },
      stringData: { key: word },
    });
  await run("apply -f", declared("hunter2"));
  const outputs = await Promise.all([
    run("describe vm/a secret/a -n hush"),
    run("get all -A -o yaml"),
    run("apply --dry-run -f", declared("hunter3")),
  ]);
  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(JSON.stringify(outputs)).not.toContain("hunter");
  expect(outputs[2].stdout).toContain("userData: (sensitive)");
});

test("a dry run says what would happen, and changes nothing", async () => {
  const { stdout } = await run("apply --dry-run -f", fileOf(machine("dry", "a")));
  expect(stdout).toMatch(/^Machine dry\/a would be created\nthen place Machine dry\/a: rack-\d\n/);
  expect((await run("get vms -n dry")).stderr).toBe("No machines found in namespace dry.\n");
});

test("the server's refusal is given by file and line, and nothing is applied", async () => {
  const file = fileOf(machine("refused", "a"), {
    kind: "Volume",
    metadata: { name: "db-data" },
    spec: { size: "1Gi" },
  });
  const { code, stderr } = await run("apply -f", file);
  expect(stderr).toContain(`${file}:3:1: Volume db-data: spec.size: cannot shrink from 20Gi to 1Gi\n`);
  expect([code, (await run("get vms -n refused")).stdout]).toEqual([1, ""]);
});

test("a wait says why machines are Pending, and ends when they run", async () => {
  const pending = ["a", "b"].map((name) => machine("late", name, { poolSelector: { zone: "c" } }));
  const waiting = begin("wait vms --all -n late --for state=running");
  await until(() => waiting.stderr.includes("Waiting for machines: none match yet"));
  const timedOut = await run("apply --wait --timeout 500ms -f", fileOf(...pending));
  expect(timedOut).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/timed out .* 1 more: Pending: 0 of 2 pools fit/),
  });
  await until(() => waiting.stderr.includes("0 of 2 pools fit"));
  await run(
    "apply -f",
    fileOf({ kind: "MachinePool", metadata: { name: "c", labels: { zone: "c" } }, spec: { driver: "simulated" } }),
  );
  expect(await waiting.ended).toMatchObject({ code: 0, stdout: "2 machines are Running (2 simulated machines)\n" });
});

test("a timeout of 0 looks once", async () => {
  expect((await run("wait vm/web-1 net/lan --for condition=ready --timeout 0")).code).toBe(0);
  expect((await run("wait vm web-1 --for condition=Ready=False --timeout 0")).code).toBe(1);
  expect((await run("wait vm nope --for delete --timeout 0")).code).toBe(0);
});

test("a watch adds a row for each change, down to the deletion", async () => {
  await run("apply --wait -f", fileOf(machine("watched", "a")));
  const watching = begin("get vms -n watched -w");
  await until(() => watching.stdout.includes("Running"));
  await run("apply --wait -f", fileOf(machine("watched", "a", { power: "Off" })));
  await until(() => watching.stdout.includes("Stopped"));
  await run("delete vm a -n watched");
  await until(() => watching.stdout.endsWith("deleted\n"));
});

test("delete takes only what is selected, and one refusal does not stop the rest", async () => {
  const old = { age: "old" };
  const machines = [machine("tidy", "a", { protect: true }, old), machine("tidy", "b", {}, old), machine("tidy", "c")];
  await run("apply --wait -f", fileOf(...machines));
  expect(await run("delete vms -l age=old -n tidy --wait")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("protect"),
  });
  expect((await run("get vms -n tidy -o name")).stdout).toBe("machine/a\nmachine/c\n");
  expect((await run("delete vm b -n tidy")).code).toBe(1);
  expect((await run("delete vm b -n tidy --ignore-not-found")).code).toBe(0);
});

test("a simulated machine's logs and ssh say that there is no guest", async () => {
  expect(await run("logs web-1")).toMatchObject({ code: 0, stdout: expect.stringMatching(/simulated/i) });
  expect(await run("ssh web-1")).toMatchObject({ code: 1, stderr: expect.stringContaining("is simulated") });
});
