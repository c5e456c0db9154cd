// The commands, against the real server and real git, with a fake chat service on loopback.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Alert, Machine } from "../../src/resources/registry.ts";
import { startReceiver } from "../support/chat-receiver.js";
import { makeRepository } from "../support/git.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

const repository = makeRepository(scratch());
const WEB = { name: "web-1" };
let server;
let receiver;

const told = (words) => until(() => receiver.messages.find(({ text }) => text.includes(words))?.text);
const machines = async () => (await server.client.list(Machine)).items.map(({ metadata }) => metadata.name);

beforeAll(async () => {
  receiver = await startReceiver();
  const alert = manifest("Alert", "ops", { format: "slack", url: receiver.urlFor("slack") });
  repository.push({ "base.yaml": [machineClass(), pool(), alert], "web.yaml": [machine()] });
  server = await startServer({ args: ["--repo", repository.bare] });
  expect(await server.drover(["sync"])).toMatchObject({ code: 0 });
});
afterAll(() => receiver.close());

test("alert test sends a sample", async () => {
  expect(await server.drover(["alert", "test"])).toMatchObject({ code: 0 });
  expect(receiver.messages).toMatchObject([{ text: expect.stringContaining("Test: Alert ops") }]);
});

test("a suspended source keeps its drift and takes no commit until it is resumed", async () => {
  expect(await server.drover(["drift"])).toMatchObject({ code: 0, stdout: "No drift.\n" });
  expect(await server.drover(["suspend", "default", "--for", "soon"])).toMatchObject({ code: 1 });
  expect(await server.drover(["suspend", "default", "--reason", "disk swap"])).toMatchObject({ code: 0 });
  const token = (await server.drover(["token", "create", "ann", "--role", "admin"])).stdout.trim();
  const input = JSON.stringify(machine("web-1", { power: "Off" }));
  await server.drover(["apply", "--force", "-f", "-"], { input, env: { ...server.env, DROVER_TOKEN: token } });
  repository.push({ "more.yaml": [machine("web-2")] });
  expect(await server.drover(["sync"])).toMatchObject({ code: 1, stderr: expect.stringContaining("is suspended") });
  expect(await machines()).toEqual(["web-1"]);

  const listed = await server.drover(["drift"]);
  expect(listed).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/declared On, found Off.*token ann.*web\.yaml/s),
  });
  const { items, suspensions } = JSON.parse((await server.drover(["drift", "-o", "json"])).stdout);
  expect([items, suspensions]).toMatchObject([[{ object: WEB, file: "web.yaml" }], [{ reason: "disk swap" }]]);
  for (const verb of ["get", "describe"])
    expect((await server.drover([verb, "source", "default"])).stdout).toContain("disk swap");
  expect(await told("Drift: Machine web-1")).toContain(
    `web.yaml of Source default, commit ${items[0].revision.slice(0, 12)}`,
  );

  expect(await server.drover(["resume", "source/default"])).toMatchObject({ code: 0 });
  await until(async () => (await machines()).length === 2);
  expect(await server.drover(["drift"])).toMatchObject({ code: 0 });
  await told("Resolved: drift: Machine web-1");
}, 60_000);

test("the drift of a Terraform configuration names it, and can be dismissed", async () => {
  const db = machine("db", {}, { namespace: "prod" });
  await server.client.create(Machine, db, { terraform: "stack-a" });
  await server.client.patch(Machine, db.metadata, { spec: { power: "Off" } }, { force: true });
  expect(await server.drover(["drift", "-n", "prod"])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("stack-a"),
  });
  await told("Drift: Machine prod/db");
  expect(await server.drover(["drift", "dismiss", "machine", "db", "-n", "prod"])).toMatchObject({ code: 0 });
  expect(await told("Resolved: drift: Machine prod/db")).toContain("dismissed by the admin token");
}, 60_000);

test("a refused commit and a held one are each told of, and so is the commit that ends it", async () => {
  repository.push({
    "web.yaml": "apiVersion: drover/v1\nkind: Machine\nmetadata: { name: web-1 }\nspec: { clas: small }\n",
  });
  expect(await told("Commit refused: Source default")).toMatch(/stays in force.*web\.yaml:4:/s);
  repository.push({ "web.yaml": [machine("web-1", { image: "other" })] });
  expect(await told("Commit held: Source default")).toMatch(
    /drover approve default --revision.*replace Machine web-1/s,
  );
  repository.push({ "web.yaml": [machine()] });
  expect(await told("Resolved: commit held")).toContain("is in force");
}, 60_000);

test("a redirect is not followed, and no failure shows the webhook", async () => {
  const paths = [];
  receiver.answer = (response, { url }) => {
    paths.push(url);
    response.writeHead(307, { location: "/elsewhere" }).end(url);
  };
  const redirected = await server.drover(["alert", "test", "ops"]);
  expect([redirected.code, paths]).toEqual([1, ["/slack/hook-credential"]]);
  receiver.close();
  const unreachable = await server.drover(["alert", "test", "ops"]);
  expect(unreachable.stderr).toContain("cannot be reached: ECONNREFUSED");
  const described = await server.drover(["describe", "alert", "ops"]);
  expect(described.stdout).toMatch(/Ready +False +Failing/);
  const seen = [redirected, unreachable, described, server.log, await server.client.list(Alert)];
  expect(JSON.stringify(seen)).not.toContain("hook-credential");
}, 60_000);
