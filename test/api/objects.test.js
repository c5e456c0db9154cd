import { randomUUID } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { machine, machineClass, pool, volume } from "../support/manifests.js";
import { startServer, until } from "../support/server.js";

let server;
beforeAll(async () => {
  server = await startServer();
  await server.client.apply([machineClass(), pool()]);
});

async function call(method, route, body, headers = {}) {
  const response = await fetch(`${server.url}/apis/drover/v1/${route}`, {
    method,
    body: typeof body === "string" ? body : JSON.stringify(body),
    headers: { authorization: `Bearer ${server.token}`, "content-type": "application/json", ...headers },
  });
  return { code: response.status, body: await response.json() };
}

const inDefault = (route) => `namespaces/default/${route}`;
const namesIn = ({ body }) => body.items.map(({ metadata }) => metadata.name);

test("only /readyz answers without the token", async () => {
  const codes = await Promise.all(
    ["/readyz", "/apis", "/apis/drover/v1/machines", "/other"].map(
      async (route) => (await fetch(server.url + route)).status,
    ),
  );
  expect(codes).toEqual([200, 401, 401, 401]);
  expect(await call("GET", "machines", undefined, { authorization: "Bearer wrong" })).toMatchObject({
    code: 401,
    body: { kind: "Status", reason: "Unauthorized" },
  });
});

test("an object is created, read, patched, replaced and deleted, with its spec as declared", async () => {
  const created = await call("POST", inDefault("machines"), machine("life"));
  expect(created).toMatchObject({
    code: 201,
    body: { metadata: { generation: 1 }, status: { state: "Pending", conditions: [] } },
  });
  await until(async () => (await call("GET", inDefault("machines/life"))).body.status.state === "Running");
  const patched = await call(
    "PATCH",
    inDefault("machines/life"),
    { spec: { power: "Off" } },
    { "content-type": "application/merge-patch+json" },
  );
  expect(patched.body.spec).toEqual({ class: "small", power: "Off" });
  expect(Object.keys(patched.body)).toEqual(["apiVersion", "kind", "metadata", "spec", "status"]);
  expect(await call("PUT", inDefault("machines/life"), created.body)).toMatchObject({
    code: 409,
    body: { reason: "Conflict" },
  });
  expect((await call("PUT", inDefault("machines/life"), machine("life"))).body.metadata.generation).toBe(3);
  expect((await call("DELETE", inDefault("machines/life"), { preconditions: { uid: randomUUID() } })).code).toBe(409);
  expect((await call("DELETE", inDefault("machines/life"))).code).toBe(200);
  await until(async () => (await call("GET", inDefault("machines/life"))).code === 404);
});

test("a create is repeatable with its uid, never adopts, and cannot borrow another object's uid", async () => {
  const uid = randomUUID();
  const post = (name, metadata, query = "") => call("POST", inDefault(`volumes${query}`), volume(name, {}, metadata));
  for (const _ of [1, 2]) expect((await post("once", { uid })).body.metadata.uid).toBe(uid);
  expect((await post("once", {})).body.reason).toBe("AlreadyExists");
  expect((await post("once", { uid }, "?terraform=stack")).body.message).toBe(
    "Volume once already exists, owned by the API",
  );
  expect((await post("twin", { uid })).code).toBe(409);
});

test("another owner's object takes force or adoption", async () => {
  await call("POST", inDefault("volumes?terraform=stack"), volume("theirs"));
  const grow = (query, size) => call("PATCH", inDefault(`volumes/theirs${query}`), { spec: { size } });
  expect(await grow("", "2Gi")).toMatchObject({
    code: 409,
    body: { message: expect.stringContaining("Terraform configuration stack") },
  });
  expect((await grow("?force=true", "2Gi")).body.metadata.owner).toEqual({ type: "terraform", name: "stack" });
  expect((await grow("?adopt=true", "3Gi")).body.metadata.owner).toEqual({ type: "api" });
});

test("apply is all or nothing, and a dry run returns the plan", async () => {
  const bad = { ...machine("bad"), spec: { klass: "small" } };
  const refused = await call("POST", "apply", { items: [machine("good"), bad] });
  expect(refused).toMatchObject({
    code: 422,
    body: {
      details: {
        causes: [
          { item: 1, field: "spec.class" },
          { item: 1, field: "spec.klass" },
        ],
      },
    },
  });
  expect((await call("POST", "apply?dryRun=All", { items: [machine("good")] })).body.effects).toMatchObject([
    { effect: "place", detail: "rack-1" },
  ]);
  expect((await call("GET", inDefault("machines/good"))).code).toBe(404);
});

describe("bad requests", () => {
  beforeAll(() => server.client.apply([machine("target", { image: "old" })]));

  test.each(
    [
      ["PATCH", "machines/target", { spec: { image: "new" } }, {}, 422],
      ["PATCH", "machines/target", { metadata: { name: "other" } }, {}, 400],
      ["PATCH", "machines/target", '{"__proto__":{"a":1}}', {}, 400],
      ["PATCH", "machines/target", "[]", {}, 400],
      ["PATCH", "machines/target", `{"spec":${'{"a":'.repeat(100_000)}1${"}".repeat(100_001)}`, {}, 400],
      ["PATCH", "machines/absent", {}, {}, 404],
      ["POST", "machines", '{"userData": hunter2}', {}, 400],
      ["POST", "machines", "{}", { "content-type": "text/plain" }, 415],
      ["POST", "machines", { padding: "x".repeat(3 * 2 ** 20) }, {}, 413],
      ["POST", "machines", volume(), {}, 400],
      ["POST", "machines?dryRun=yes", machine(), {}, 400],
      ["GET", "machines?labelSelector=a%3D%3D%3Db", undefined, {}, 400],
      ["GET", "machines?watch=1&resourceVersion=99999999", undefined, {}, 410],
      ["GET", "machines/target/console", undefined, {}, 400],
      ["GET", "gadgets", undefined, {}, 404],
    ].map(([method, route, body, headers, code]) => ({ method, route, body, headers, code })),
  )("$method $route gets a Status with $code", async ({ method, route, body, headers, code }) => {
    const response = await call(method, inDefault(route), body, headers);
    expect(response).toMatchObject({ code, body: { kind: "Status", code } });
    expect(response.body.message).not.toContain("hunter2");
  });
});

describe("lists", () => {
  const names = Array.from({ length: 600 }, (_, index) => `v-${String(index).padStart(3, "0")}`);
  const route = "namespaces/many/volumes";
  beforeAll(() =>
    server.client.apply(
      names
        .toReversed()
        .map((name, index) => volume(name, {}, { namespace: "many", labels: index < 3 ? { tier: `t${index}` } : {} })),
    ),
  );

  test("are complete without a limit, and in pages with one", async () => {
    expect(namesIn(await call("GET", route))).toEqual(names);
    const first = await call("GET", `${route}?limit=400`);
    const second = await call("GET", `${route}?limit=400&continue=${first.body.metadata.continue}`);
    expect([...namesIn(first), ...namesIn(second)]).toEqual(names);
    expect(second.body.metadata).toEqual({ resourceVersion: first.body.metadata.resourceVersion });
  });

  test.each([
    ["tier=t0", ["v-599"]],
    ["tier in (t1, t2),tier!=t2", ["v-598"]],
    ["tier,tier notin (t0)", ["v-597", "v-598"]],
    ["constructor", []],
  ])("follow the selector %s", async (labelSelector, expected) => {
    expect(namesIn(await call("GET", `volumes?${new URLSearchParams({ labelSelector })}`))).toEqual(expected);
  });
});

test("a watch replays from a version, and an object that leaves its selector is deleted to it", async () => {
  const { resourceVersion } = (await server.client.list(Machine)).metadata;
  await server.client.apply([machine("seen", {}, { labels: { watched: "yes" } })]);
  const types = [];
  for await (const { type, object } of server.client.watch(Machine, {
    resourceVersion,
    labelSelector: "watched=yes",
  })) {
    types.push(type);
    if (type === "DELETED") break;
    if (object.status.state === "Running") await server.client.apply([machine("seen")]);
  }
  expect([...new Set(types)]).toEqual(["ADDED", "MODIFIED", "DELETED"]);
});

test("a watch keeps text that is not ASCII", async () => {
  const annotations = { note: "é, 機械 and 🐑" };
  await server.client.apply([machine("noted", {}, { annotations })]);
  const { value } = await server.client.watch(Machine, { fieldSelector: "metadata.name=noted" }).next();
  expect(value.object.metadata.annotations).toEqual(annotations);
});

test("a watch on one object's path sends that object alone", async () => {
  await server.client.apply([volume("not-this"), volume("only-this")]);
  const response = await fetch(`${server.url}/apis/drover/v1/${inDefault("volumes/only-this")}?watch=1`, {
    headers: { authorization: `Bearer ${server.token}` },
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const [line] = (await reader.read()).value.split("\n");
  await reader.cancel();
  expect(JSON.parse(line)).toMatchObject({ type: "ADDED", object: { metadata: { name: "only-this" } } });
});

test("sensitive values are in no list, selector, event or log, and survive being listed and written back", async () => {
  await call("POST", inDefault("secrets"), { metadata: { name: "chat" }, stringData: { url: "hunter2" } });
  await server.client.apply([machine("private", { userData: "hunter2" })]);
  const lists = await Promise.all(["secrets", "machines", "events"].map((route) => call("GET", route)));
  expect(JSON.stringify([lists, server.log])).not.toContain("hunter2");
  expect(namesIn(await call("GET", "machines?fieldSelector=spec.userData=hunter2"))).toEqual([]);
  await call("POST", "apply", {
    items: [...lists[0].body.items, lists[1].body.items.find(({ metadata }) => metadata.name === "private")],
  });
  expect((await call("GET", inDefault("secrets/chat"))).body.stringData).toEqual({ url: "hunter2" });
  expect((await call("GET", inDefault("machines/private"))).body.spec.userData).toBe("hunter2");
});
