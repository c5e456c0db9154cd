// GitHub and GitLab are fakes on loopback here. test/system/gitea.test.js has a real Gitea.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Source } from "../../src/resources/registry.ts";
import { statusRequest } from "../../sync/forge/status-request.ts";
import { StatusSender } from "../../sync/forge/status-sender.ts";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";
import { startServer, until } from "../support/server.js";
import { simulate } from "../support/simulation.js";

const TOKEN = "forge-token-1234";

async function startWithFake(forge, answer) {
  const fake = { answer, requests: [], accepted: new Map() };
  const listener = http.createServer(async (request, response) => {
    const { url, headers } = request;
    const body = await json(request);
    fake.requests.push({ url, headers, body, at: performance.now() });
    const [code, extra] = fake.answer?.() ?? [201];
    if (code === 201) fake.accepted.set(url.split("/").at(-1), body);
    if (code) response.writeHead(code, extra).end(JSON.stringify(headers));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const fleet = await startFleet({ "base.yaml": [machineClass(), pool(), machine()] });
  const commitStatus = {
    forge,
    secret: "forge",
    api: `http://127.0.0.1:${listener.address().port}/api`,
    repository: "ops/fleet",
  };
  await fleet.server.client.apply([manifest("Secret", "forge", { stringData: { token: `${TOKEN}\n` } })]);
  await fleet.server.client.patch(Source, { name: "default" }, { spec: { commitStatus } }, { force: true });
  const stateOf = (revision, state) =>
    until(() => fake.accepted.get(revision)?.state === state && fake.accepted.get(revision));
  return { ...fleet, fake, stateOf };
}

test.each([
  ["github", "/api/repos/ops/fleet/statuses/", { authorization: `Bearer ${TOKEN}`, "user-agent": "drover" }, "failure"],
  ["gitlab", "/api/projects/ops%2Ffleet/statuses/", { "private-token": TOKEN }, "failed"],
])("a fake %s is told of applied, refused, held and approved commits", async (forge, route, headers, failure) => {
  const { fake, push, stateOf, server } = await startWithFake(forge);
  const applied = push();
  expect(await stateOf(applied, "success")).toMatchObject({ context: "drover/default" });
  expect(fake.requests.at(-1)).toMatchObject({ url: route + applied, headers });

  const name = `🐑${"long-".repeat(40)}.yaml`;
  const { description } = await stateOf(push({ [name]: "{" }), failure);
  expect(description).toMatch(/is refused: \?long-.*…$/);
  expect(description).toHaveLength(140);

  const overtaken = push({ [name]: null, "base.yaml": "" });
  expect((await stateOf(overtaken, "pending")).description).toContain("drover approve");
  const held = push();
  await Promise.all([stateOf(overtaken, failure), stateOf(held, "pending")]);
  await server.drover(["approve", "--yes"]);
  await stateOf(held, "success");
});

test("a forge that hangs holds up no sync, and what it missed is sent after a crash", async () => {
  const { fake, push, stateOf, server, bare, settle } = await startWithFake("github", () => []);
  const refused = push({ "bad.yaml": "{" });
  await settle();
  const applied = push({ "bad.yaml": null });
  expect((await settle()).status.revision).toBe(applied);
  await server.kill();
  fake.answer = undefined;
  await startServer({ data: server.data, args: ["--repo", bare] });
  await Promise.all([stateOf(refused, "failure"), stateOf(applied, "success")]);
});

test("a failure is retried no sooner than asked, is reported once, and gives no token away", async () => {
  const answers = [[403, { "retry-after": "2" }], [403]];
  const { fake, server } = await startWithFake("github", () => answers.shift());
  await until(() => fake.accepted.size > 0);
  expect(fake.requests[1].at - fake.requests[0].at).toBeGreaterThan(1900);
  const { items } = await server.client.events();
  expect(items.filter(({ reason }) => reason === "CommitStatusFailed")).toMatchObject([
    { message: expect.stringContaining("answered 403") },
  ]);
  expect(JSON.stringify([items, server.log])).not.toContain(TOKEN);
});

test.each([
  ["github", "git@github.com:ops/fleet.git", "https://api.github.com/repos/ops/fleet"],
  ["github", "https://code.example/ops/fleet/", "https://code.example/api/v3/repos/ops/fleet"],
  [
    "gitlab",
    "ssh://git@code.example:2222/ops/infra/fleet.git",
    "https://code.example/api/v4/projects/ops%2Finfra%2Ffleet",
  ],
  ["gitea", "https://code.example:3000/ops/fleet.git", "https://code.example:3000/api/v1/repos/ops/fleet"],
])("the API of %s is worked out from %s", (forge, url, expected) => {
  expect(statusRequest(url, { forge }, TOKEN, { metadata: { name: "abc" } }).url.href).toBe(`${expected}/statuses/abc`);
});

test("a token is never sent over plain HTTP to another host", () => {
  const commitStatus = { forge: "gitea", secret: "forge", api: "http://localhost.example/api/v1" };
  expect(() => manifest("Source", "a", { url: "https://code.example/a/b", commitStatus })).toThrow("https://");
});

test("a leader that has been deposed unawares tells the forge nothing", async () => {
  let requests = 0;
  const listener = http.createServer((_, response) => response.writeHead(201).end(String(++requests)));
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const api = `http://127.0.0.1:${listener.address().port}`;
  const commitStatus = { forge: "github", secret: "forge", api, repository: "ops/fleet" };
  const world = await simulate();
  await world.apply(
    manifest("Secret", "forge", { stringData: { token: TOKEN } }),
    manifest("Source", "git", { url: `${api}/fleet.git`, commitStatus }),
  );
  const metadata = { namespace: "git", name: "abc" };
  const status = { kind: "CommitStatus", metadata, state: "pending", description: "", queuedAt: world.clock.now() };
  await world.run(world.store.writeDurably((draft) => draft.put(status)));

  let leads = false;
  const confirm = vi.fn(async () => leads || Promise.reject(new Error("deposed")));
  world.store.lead({ epoch: world.store.epoch, confirm });
  const sender = new StatusSender(world.environment, world.store);
  onTestFinished(() => sender.stop());
  await world.settle();
  expect([confirm.mock.calls.length, requests]).toEqual([1, 0]);
  leads = true;
  await world.settle(5000);
  await until(() => requests === 1);
});
