// Past a limit, the refusal is quick and clear.
import { once } from "node:events";
import net from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Session } from "../../provider/session.ts";
import { createApi } from "../../src/api/app.ts";
import { DEFAULT_LIMITS } from "../../src/api/limits.ts";
import { Writer } from "../../src/apply/writer.ts";
import { Client } from "../../src/client/client.ts";
import { API_ROOT } from "../../src/resources/api.ts";
import { Machine, MachineClass } from "../../src/resources/registry.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { retryAfterMs } from "../../src/runtime/retry-after.ts";
import { Store } from "../../src/store/store.ts";
import { callerWith, holder } from "../support/access.js";
import { silentLog } from "../support/log.js";
import { machine, manifest } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { KEY, MemoryDatabase, seededRandom } from "../support/simulation.js";

const MIB = 2 ** 20;
const MACHINES = "/namespaces/default/machines";

describe("on a server whose heap is capped at 256 MiB", () => {
  let server;
  let call;
  beforeAll(async () => {
    server = await startServer({ env: { NODE_OPTIONS: "--max-old-space-size=256" } });
    call = callerWith(server, server.token);
    await server.client.apply([manifest("Source", "git", { folder: scratch() })]);
  });
  const withSpec = (spec) => JSON.stringify(machine()).replace('"class"', `${spec},"class"`);
  const list = (item, count) => `[${`${item},`.repeat(count)}${item}]`;

  test.each([
    ["a body of over 2 MiB", MACHINES, () => `"${"x".repeat(2 * MIB)}"`, 413, "over the limit of 2 MiB"],
    ["deep nesting", "/apply", () => "[".repeat(30 * MIB), 400, "nested deeper than the limit of 64"],
    ["ten million values", "/apply", () => `{"items":${list("{}", 10e6)}}`, 413, "limit of 4000000 values"],
    ["a million invalid items", "/apply", () => `{"items":${list("0", 1e6)}}`, 422, "must be a mapping"],
    ["a million invalid names", "/sources/git/plan", () => `{"unchanged":${list("0", 1e6)}}`, 400, "a list of names"],
    ["a huge list in an object", MACHINES, () => withSpec(`"keyPairs":${list("0", 9e5)}`), 413, "20000 values"],
    [
      "the same in an item",
      "/apply",
      () => `{"items":[${withSpec(`"keyPairs":${list("0", 3e6)}`)}]}`,
      422,
      "20000 values",
    ],
    ["too many replicas", "/namespaces/default/machinesets", () => '{"spec":{"replicas":50001}}', 422, "50000"],
  ])("%s is refused", { timeout: 15_000 }, async (_, path, body, status, words) => {
    expect(await call("POST", path, body())).toMatchObject({ status, text: expect.stringContaining(words) });
  });

  test("brackets in text do not count, and patches cannot grow an object without end", async () => {
    const piece = '\\"[{,'.repeat(30_000);
    await server.client.create(Machine, machine("big", { userData: piece }));
    const grow = async () => {
      for (let key = 0; key < 20; key++)
        await server.client.patch(Machine, { name: "big" }, { metadata: { annotations: { [key]: piece } } });
    };
    await expect(grow()).rejects.toThrow("is over the limit of 2 MiB");
  });
});

describe("with limits set low", () => {
  const server = { token: "admin" };
  const environment = { clock: systemClock, random: seededRandom(1), log: silentLog };
  const apps = [];
  afterAll(() => Promise.all(apps.map((app) => app.close())));

  /** The real API over a database in memory. */
  async function serveWith(limits) {
    const store = await Store.open(environment, new MemoryDatabase(systemClock), KEY);
    const parts = { environment, store, writer: new Writer(environment, store) };
    apps.push(createApi(parts, { token: server.token, limits: { ...DEFAULT_LIMITS, ...limits } }));
    server.url = await apps.at(-1).listen({ host: "127.0.0.1", port: 0 });
  }
  const statusesOf = async (count, call) =>
    (await Promise.all(Array.from({ length: count }, () => call("GET", "/machines")))).map(({ status }) => status);

  async function connect(sent = "") {
    const socket = net.connect(new URL(server.url).port, "127.0.0.1");
    await once(socket, "connect");
    socket.write(sent);
    return socket;
  }
  const halfAnApply = (token) =>
    `POST ${API_ROOT}/apply HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${token}\r\n` +
    "Content-Type: application/json\r\nContent-Length: 100\r\n\r\n{";

  test("a token over its rate is told when to come back, as client and provider do, and slows no other", async () => {
    await serveWith({ requestsOfToken: { perSecond: 1, burst: 3 } });
    const [busy, calm] = [await holder(server, "busy", "viewer"), await holder(server, "calm", "viewer")];
    expect(await statusesOf(10, busy.call)).toContain(429);
    const { headers, text: body } = await busy.call("GET", "/machines");
    expect([headers.get("retry-after"), JSON.parse(body).reason]).toEqual(["1", "TooManyRequests"]);
    expect(await statusesOf(3, calm.call)).not.toContain(429);
    expect(await statusesOf(50, callerWith(server, server.token))).not.toContain(429);
    const provider = new Session({ server: server.url, token: busy.token }, environment);
    const read = provider.read(new AbortController().signal, (client) => client.list(MachineClass));
    expect(await Promise.all([read, busy.client.list(MachineClass)])).toMatchObject([{ items: [] }, { items: [] }]);
  });

  test("failed sign-ins are slowed, and webhooks with them, but no valid token from that address", async () => {
    await serveWith({ failedSignInsOfAddress: { perSecond: 0.01, burst: 2 } });
    expect((await statusesOf(4, callerWith(server, "guess"))).sort()).toEqual([401, 401, 429, 429]);
    expect((await fetch(`${server.url}/hooks/git`, { method: "POST" })).status).toBe(429);
    expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
    expect(await statusesOf(1, (await holder(server, "ci", "viewer")).call)).toEqual([200]);
    await expect(new Client({ server: server.url, token: "guess" }).list(Machine)).rejects.toThrow("failed sign-ins");
  });

  test("a token has only so many watches and applies at once, and gets each back when it ends", async () => {
    await serveWith({ streamsOfToken: 1, bulkRequestsOfToken: 1 });
    const { token, call } = await holder(server, "dev", "editor");
    const watch = () =>
      fetch(`${server.url}${API_ROOT}/machines?watch=1`, { headers: { authorization: `Bearer ${token}` } });
    const first = await watch();
    expect(await (await watch()).text()).toContain("at its limit of 1 watches");
    await first.body.cancel();
    await until(async () => (await watch()).ok);

    const apply = async () => (await call("POST", "/apply", { items: [] })).status;
    expect([await apply(), await apply()]).toEqual([200, 200]);
    const slow = await connect(halfAnApply(token));
    await until(async () => (await apply()) === 429);
    expect((await call("POST", "/apply?watch=1", { items: [] })).text).toContain("1 applies and plans");
    slow.destroy();
    await until(async () => (await apply()) === 200);
  });

  test("a request that does not arrive in time is ended, a watch is not, and connections are counted", async () => {
    await serveWith({ headersMs: 600, requestMs: 900, connections: 4 });
    const headers = `Host: x\r\nAuthorization: Bearer ${server.token}\r\n\r\n`;
    const watch = await connect(`GET ${API_ROOT}/machines?watch=1 HTTP/1.1\r\n${headers}`);
    const slow = [await connect(), await connect("GET /readyz HT"), await connect(halfAnApply(server.token))];
    expect(await text(await connect())).toBe("");
    for (const socket of slow) expect(await text(socket)).toContain("408");
    expect(watch.resume().readableEnded).toBe(false);
    expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
  });
});

test.each([
  ["2", 2000],
  ["Thu, 01 Jan 1970 00:00:09 GMT", 4000],
  ["Thu, 01 Jan 1970 00:00:01 GMT", 0],
  ["0", 0],
  ["soon", 0],
  [undefined, 0],
])("Retry-After: %s means %d ms", (after, waitMs) => {
  expect(retryAfterMs({ "retry-after": after }, 5000)).toBe(waitMs);
});
