import { beforeAll, expect, test } from "vitest";
import { machine, machineClass, pool, volume } from "../support/manifests.js";
import { startServer } from "../support/server.js";

let server;

beforeAll(async () => {
  server = await startServer();
  const holder = machine("holder", { volumes: [{ name: "data", volume: "data" }] });
  await server.client.apply([
    machineClass(),
    pool("old"),
    volume(),
    machine("web"),
    machine("pet", { pool: "old" }),
    holder,
  ]);
  await server.drover(["wait", "machines", "--all"]);
  await server.drover(["delete", "machine", "holder", "--wait"]);
});

test("a drain with nowhere to go says why, times out, and can be ended", async () => {
  const { code, stderr } = await server.drover(["drain", "old", "--timeout", "300ms"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/default\/web +waits for room +no other simulated pool/);
  expect(stderr).toContain("goes on draining: 2 left, 1 waiting for room, 1 pinned");
  expect((await server.drover(["get", "pools"])).stdout).toContain("Draining");
  expect((await server.drover(["undrain", "old"])).code).toBe(0);
});

test("a dry run lists what moves, what is pinned and what stays, and changes nothing", async () => {
  await server.client.apply([pool("new")]);
  const { code, stdout, stderr } = await server.drover(["drain", "old", "--dry-run"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/default\/pet +pinned.*\ndefault\/web +moves live.* new/);
  expect(stderr).toContain("Volume default/data stays");
  expect((await server.drover(["get", "pool", "old", "-o", "json"])).stdout).not.toMatch(/drain/i);
});

test("a drain fails while a machine is pinned, and succeeds once none is", async () => {
  expect(await server.drover(["drain", "old"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("1 left, 1 pinned"),
  });
  await server.client.apply([machine("pet")]);
  expect(await server.drover(["drain", "old"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("is drained"),
  });
  expect((await server.drover(["get", "machines"])).stdout).not.toContain("old");
});

test.each(["drain", "undrain"])("%s names a pool that does not exist", async (command) => {
  expect(await server.drover([command, "nope"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nope does not exist"),
  });
});
