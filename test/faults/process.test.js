// The server as a service: its metrics, its log, its way of stopping, and its units.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import http from "node:http";
import { connect } from "node:net";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { toWritten } from "../../src/resources/manifest.ts";
import { createToken } from "../support/agent.js";
import { makeRepository } from "../support/git.js";
import { machine } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { fleet, get, SECRET, secret, secretOn, statesOn } from "./fleet.js";

let server;
let repository;

beforeAll(async () => {
  repository = makeRepository(scratch());
  repository.push({ "fleet.yaml": fleet.map(toWritten) });
  server = await startServer({ args: ["--repo", repository.bare, "--log-level", "debug"] });
  await until(async () => (await statesOn(server))["web-2"] === "Running");
});

test("metrics need a viewer's token, and follow the fleet, its source, appends and requests", async () => {
  const viewer = await createToken(server, "prometheus", "--role", "viewer");
  const scrape = async () => (await (await get(server, "/metrics", viewer)).text()).split("\n");
  expect((await get(server, "/metrics", "wrong")).status).toBe(401);
  const healthy = ["drover_leader 1", "drover_recovering 0", 'drover_machines{state="Pending"} 0'];
  expect(await scrape()).toEqual(expect.arrayContaining([...healthy, 'drover_hosts{state="Ready"} 1']));

  await server.client.apply([machine("homeless", { poolSelector: { zone: "none" } })]);
  await server.drover(["suspend", "machine", "web-2"]);
  await server.client.apply([machine("web-2", {}, { labels: { by: "hand" } })], { force: true });
  repository.push({ "broken.yaml": `apiVersion: drover/v1\nkind: Secret\nstringData: { a: "${SECRET}` });
  await server.client.sync("default");
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'drover_machines{state="Pending"} 1',
      'drover_machines{state="Running"} 2',
      'drover_drift{level="object"} 1',
      'drover_pools{ready="True"} 1',
      'drover_source_ready{source="default",reason="Refused"} 0',
      expect.stringMatching(/^drover_store_append_seconds_count [1-9]/),
      expect.stringMatching(/^drover_http_request_seconds_count{method="POST",code="200"} [1-9]/),
      expect.stringMatching(/^process_resident_memory_bytes [1-9]/),
    ]),
  );
});

test("the log is JSON, tells what became of each commit, and holds no secret", async () => {
  const headers = { authorization: `Bearer ${server.token}`, "content-type": "application/json" };
  await fetch(`${server.url}/apis/drover/v1/apply`, { method: "POST", headers, body: `{"items":[${SECRET}` });
  const lines = server.log.map((line) => JSON.parse(line));
  for (const line of lines) expect(Object.keys(line)).toEqual(expect.arrayContaining(["level", "time", "msg"]));
  expect(lines.map(({ reason }) => reason)).toEqual(expect.arrayContaining(["Applied", "Refused", "Unschedulable"]));
  for (const hidden of [SECRET, server.token]) expect(server.log.join()).not.toContain(hidden);
});

test("at SIGTERM a write that has begun is finished and answered, and watches end cleanly", async () => {
  const watch = await get(server, "/apis/drover/v1/machines?watch=1");
  const { hostname, port } = new URL(server.url);
  const unused = connect(port, hostname).on("error", () => {});
  const body = JSON.stringify(toWritten(secret("last")));
  const write = http.request(`${server.url}/apis/drover/v1/namespaces/default/secrets`, {
    method: "POST",
    headers: { authorization: `Bearer ${server.token}`, "content-type": "application/json", expect: "100-continue" },
  });
  write.flushHeaders();
  await once(write, "continue");
  const stopped = server.stop();
  // Either would reject if the connection were cut.
  expect(await watch.text()).toMatch(/"ADDED".*\n$/);
  const [response] = await once(write.end(body), "response");
  const answeredAt = Date.now();
  expect([response.resume().statusCode, await stopped]).toEqual([201, 0]);
  expect(Date.now() - answeredAt, "an unused connection is not waited for").toBeLessThan(8000);
  unused.destroy();
  expect(await secretOn(await startServer({ data: server.data }), "last")).toBe(SECRET);
});

test("systemd finds nothing wrong with the units", () => {
  const folder = path.join(import.meta.dirname, "../../examples/systemd");
  const units = readdirSync(folder).map((name) => path.join(folder, name));
  const { status, stderr, error } = spawnSync("systemd-analyze", ["verify", "--man=no", ...units], {
    encoding: "utf8",
  });
  expect([error, status, stderr.split("\n").filter((line) => line.includes("drover"))]).toEqual([undefined, 0, []]);
});
