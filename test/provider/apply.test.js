// The provider against a real server, through a proxy that records requests and can lose them or their replies.
import { once } from "node:events";
import http from "node:http";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { UNKNOWN } from "../../provider/plugin/encoding.ts";
import { Machine, Network, Secret, Volume } from "../../src/resources/registry.ts";
import { configuredProvider } from "../support/provider.js";
import { startServer, until } from "../support/server.js";

let server, proxy, provider, requests, fault;

function relay(request, response) {
  requests.push(`${request.method} ${request.url}`);
  const mishap = fault(request);
  if (mishap === "page") return response.writeHead(404).end("no such site");
  if (mishap === "lose request") return;
  const { method, headers } = request;
  const upstream = http.request(server.url + request.url, { method, headers }, (reply) => {
    if (mishap === "lose reply") return response.destroy();
    if (mishap === "hold reply") return;
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(response);
  });
  response.on("close", () => upstream.destroy());
  request.pipe(upstream.on("error", () => response.destroy()));
}

const connect = (settings) =>
  configuredProvider({ server: `http://127.0.0.1:${proxy.address().port}`, token: server.token, ...settings });
const create = (type, config) => provider.apply(type, null, config);
const machine = (name, fields) => ({ name, class: "small", disposable: true, ...fields });
const onPost =
  (...mishaps) =>
  ({ method }) =>
    method === "POST" && mishaps.shift();

beforeAll(async () => {
  server = await startServer();
  proxy = http.createServer(relay).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  [requests, fault, provider] = [[], () => {}, await connect()];
  await create("drover_machine_pool", { name: "a", driver: "simulated" });
  await create("drover_machine_class", { name: "small", cpu: "1", memory: "1Gi" });
});

beforeEach(async () => {
  [requests, fault, provider] = [[], () => {}, await connect()];
});

afterAll(() => proxy.close().closeAllConnections());

test("hundreds of waits share one watch, and nothing polls", async () => {
  const names = Array.from({ length: 200 }, (_, index) => `many-${index}`);
  const creating = Promise.all(names.map((name) => create("drover_machine", machine(name, { class: "late" }))));
  await until(() => requests.length >= 222);
  await server.drover(["wait", "machine", "many-199", "--for", "state=Pending"]);
  await create("drover_machine_class", { name: "late", cpu: "1", memory: "1Gi" });
  const created = await creating;
  expect(new Set(created.map(({ state }) => state.status.state))).toEqual(new Set(["Running"]));
  await Promise.all(created.map((saved) => provider.apply("drover_machine", saved, null)));
  expect((await server.client.list(Machine)).items).toEqual([]);
  expect(requests.filter((line) => /^GET .*machines/.test(line) && !line.includes("metadata.name"))).toEqual([
    "GET /apis/drover/v1/machines",
    expect.stringContaining("watch=1"),
  ]);
  expect(requests.filter((line) => /^GET .*machines/.test(line))).toHaveLength(22);
});

test("a change to one machine reads no other", async () => {
  await provider.apply("drover_machine", await create("drover_machine", machine("lone")), null);
  const reads = requests.filter((line) => line.startsWith("GET"));
  expect(reads).toEqual(Array(4).fill(expect.stringContaining("fieldSelector=metadata.name%3Dlone")));
});

test("a large refresh reads ahead in lists, yet sees drift, deletions and sensitive values", async () => {
  const configs = Array.from({ length: 200 }, (_, index) => ({ name: `bulk-${index}`, namespace: "bulk" }));
  configs[197].string_data = { key: "hunter2" };
  const created = await Promise.all(configs.map((config) => create("drover_secret", config)));
  await server.client.patch(Secret, configs[198], { metadata: { labels: { a: "b" } } }, { force: true });
  await server.client.delete(Secret, configs[199], { force: true });
  requests = [];
  const states = [];
  for (const saved of created) states.push((await provider.refresh("drover_secret", saved)).state);
  expect(states.slice(197)).toMatchObject([{ string_data: { key: "hunter2" } }, { labels: { a: "b" } }, null]);
  expect(requests.length).toBeLessThan(60);
});

test("a wait outlasts a broken watch, and keeps the sensitive values that watches leave out", async () => {
  const creating = create("drover_machine", machine("patient", { class: "later", user_data: "hunter2" }));
  await until(() => server.client.find(Machine, { name: "patient" }));
  proxy.closeAllConnections();
  await create("drover_machine_class", { name: "later", cpu: "1", memory: "1Gi" });
  const saved = await creating;
  expect(saved).toMatchObject({ errors: [], state: { user_data: "hunter2", status: { state: "Running" } } });
  expect((await provider.refresh("drover_machine", saved)).state).toEqual(saved.state);
});

test("a create whose reply is lost makes one object", async () => {
  fault = onPost("lose reply", "lose reply");
  const { state, errors } = await create("drover_secret", { name: "lost" });
  expect([errors, requests.filter((line) => line.startsWith("POST")).length]).toEqual([[], 3]);
  expect((await server.client.get(Secret, { name: "lost" })).metadata.uid).toBe(state.uid);
});

test.each([
  ["hold reply", "landed", expect.objectContaining({ name: "landed" })],
  ["lose request", "vanished", null],
])(
  "Ctrl-C during a create with no answer (%s) leaves a state that the next refresh settles",
  async (mishap, name, settled) => {
    fault = onPost(mishap);
    const creating = create("drover_secret", { name });
    await until(() =>
      settled ? server.client.find(Secret, { name }) : requests.some((line) => line.startsWith("POST")),
    );
    await provider.service.StopProvider({});
    const saved = await creating;
    expect(saved.errors).toEqual([`Cannot create Secret ${name}\ninterrupted`]);
    expect((await (await connect()).refresh("drover_secret", saved)).state).toEqual(settled);
  },
);

test("create never adopts, even with adopt set", async () => {
  const { state } = await create("drover_secret", { name: "taken" });
  for (const settings of [{}, { owner: "other", adopt: true }]) {
    expect(await (await connect(settings)).apply("drover_secret", null, { name: "taken" })).toMatchObject({
      state: null,
      errors: [expect.stringMatching(/already exists\nIt is owned by Terraform configuration terraform/)],
    });
  }
  expect((await server.client.get(Secret, { name: "taken" })).metadata.uid).toBe(state.uid);
});

test("another owner's object is not imported, changed or destroyed", async () => {
  const saved = await create("drover_secret", { name: "theirs" });
  const other = await connect({ owner: "other" });
  const refusal = [expect.stringContaining("owned by Terraform configuration terraform")];
  await expect(other.import("drover_secret", "theirs")).rejects.toThrow("owned by Terraform configuration terraform");
  expect(await other.apply("drover_secret", saved, { name: "theirs", labels: { a: "b" } })).toMatchObject({
    state: saved.state,
    errors: refusal,
  });
  expect(await other.apply("drover_secret", saved, null)).toMatchObject({ state: saved.state, errors: refusal });
});

test.each([
  ["drover_secret", "a/b/c", "Invalid import id"],
  ["drover_machine_class", "default/small", "Invalid import id"],
  ["drover_secret", "lab/none", "Secret lab/none not found"],
])("importing %s %s fails clearly", async (type, id, message) => {
  await expect(provider.import(type, id)).rejects.toThrow(message);
});

test("only drover's own 404 means that an object is gone", async () => {
  const saved = await create("drover_secret", { name: "kept", timeouts: { read: "300ms" } });
  for (const mishap of ["page", "lose request"]) {
    fault = () => mishap;
    await expect(provider.refresh("drover_secret", saved)).rejects.toThrow("Cannot read Secret kept");
  }
});

test("an unknown server is not mistaken for an unset one", async () => {
  const blind = await connect({ server: UNKNOWN });
  expect((await blind.plan("drover_secret", null, { name: "s" })).errors).toEqual([]);
  expect((await blind.apply("drover_secret", null, { name: "s" })).errors).toEqual([
    expect.stringContaining("server is not known yet"),
  ]);
});

test("what the server refuses points at the attribute", async () => {
  const saved = await create("drover_volume", { name: "grown", size: "1Gi" });
  await server.client.patch(Volume, { name: "grown" }, { spec: { size: "9Gi" } }, { force: true });
  expect(await provider.apply("drover_volume", saved, { name: "grown", size: "2Gi" })).toMatchObject({
    state: saved.state,
    errors: [expect.stringMatching(/\nsize: .*cannot shrink from 9Gi to 2Gi/)],
  });
});

test("a machine that is deleted while it is awaited ends the wait", async () => {
  const creating = create("drover_machine", machine("doomed", { class: "never" }));
  await until(() => server.client.find(Machine, { name: "doomed" }));
  await server.client.delete(Machine, { name: "doomed" }, { force: true });
  expect((await creating).errors).toEqual([expect.stringContaining("Machine doomed was deleted")]);
});

async function networkInUse(name, timeouts) {
  const config = { name, cidr: "10.1.0.0/24", timeouts };
  const network_interfaces = [{ name: "eth0", ephemeral: { network: name } }];
  const [user, network] = await Promise.all([
    create("drover_machine", machine(name, { network_interfaces })),
    create("drover_network", config),
  ]);
  return { config, user, network };
}

test("objects without stated dependencies come and go together", async () => {
  const { user, network } = await networkInUse("loose");
  const destroying = provider.apply("drover_network", network, null);
  await until(async () => (await server.client.get(Network, { name: "loose" })).metadata.deletionTimestamp);
  await provider.apply("drover_machine", user, null);
  expect(await destroying).toMatchObject({ state: null, errors: [] });
  expect(await server.client.find(Network, { name: "loose" })).toBeUndefined();
});

test("a destroy that times out names the users and stays in the state, until an apply calls it off", async () => {
  const { config, network } = await networkInUse("busy", { delete: "500ms" });
  const failed = await provider.apply("drover_network", network, null);
  expect(failed.errors).toEqual([expect.stringMatching(/is not gone: timed out after 500ms\nin use by .*busy/)]);
  const kept = await provider.refresh("drover_network", failed);
  expect((await provider.apply("drover_network", kept, config)).errors).toEqual([]);
  const { metadata } = await server.client.get(Network, config);
  expect([metadata.uid, metadata.deletionTimestamp]).toEqual([network.state.uid, undefined]);
});

test("an object deleted outside while in use plans a create, which calls the deletion off", async () => {
  const { config, network } = await networkInUse("held");
  await server.client.delete(Network, config, { force: true });
  expect((await provider.refresh("drover_network", network)).state).toBeNull();
  expect(await create("drover_network", config)).toMatchObject({ errors: [], state: { uid: network.state.uid } });
});

test("approving a set's rollout waits until the members are replaced", async () => {
  const set = (user_data, rest) => ({
    name: "db",
    template: { spec: { class: "small", disposable: false, user_data } },
    ...rest,
  });
  const made = await create("drover_machine_set", set("one"));
  const held = await provider.apply("drover_machine_set", made, set("two", { timeouts: { update: "2s" } }));
  expect(held.errors).toEqual([expect.stringContaining('drover/approve-revision: "2"')]);
  const annotations = { "drover/approve-revision": "2" };
  const { state, errors } = await provider.apply("drover_machine_set", held, set("two", { annotations }));
  expect(errors).toEqual([]);
  expect(state.status).toMatchObject({ updated_replicas: 1, conditions: [{ type: "Ready", status: "True" }] });
});
