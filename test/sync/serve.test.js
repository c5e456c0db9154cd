import { expect, test } from "vitest";
import { makeRepository, writeFiles } from "../support/git.js";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";

const base = [machineClass(), pool(), network()];
const fleetOf = (count) => Array.from({ length: count }, (_, n) => machine(`m${n}`, attachments));

async function list(server, plural) {
  return JSON.parse((await server.drover(["get", plural, "-o", "json"])).stdout).items;
}

function untilRunning(server, count) {
  return until(async () => {
    const machines = await list(server, "machines");
    return machines.length === count && machines.every(({ status }) => status.state === "Running");
  });
}

test("a push runs machines, a bad one changes nothing, and a destructive one waits across a crash", async () => {
  const { bare, push } = makeRepository(scratch());
  const args = ["--repo", bare, "--interval", "1h"];
  const first = await startServer({ args });
  push({ "base.yaml": base, "fleet.yaml": fleetOf(12) });
  await untilRunning(first, 12);

  push({ "fleet.yaml": "apiVersion: drover/v1\nkind: Machine\nmetadata: [\n" });
  const refused = await first.drover(["sync"]);
  expect([refused.code, refused.stdout + refused.stderr]).toEqual([1, expect.stringMatching(/fleet.yaml:\d+:\d+: /)]);

  const destructive = push({ "fleet.yaml": fleetOf(1) });
  const held = await first.drover(["sync"]);
  expect(held.stdout + held.stderr).toContain("11 machines");
  await first.kill();

  const second = await startServer({ args, data: first.data });
  await untilRunning(second, 12);
  expect((await second.drover(["approve"])).code).toBe(0);
  await untilRunning(second, 1);
  expect((await list(second, "sources"))[0].status.revision).toBe(destructive);
  await until(async () => (await list(second, "volumes")).length === 1);
  expect(await second.stop()).toBe(0);
});

test("a protected machine refuses the commit that removes it, naming its file", async () => {
  const folder = scratch();
  writeFiles(folder, { "base.yaml": base, "db.yaml": [machine("db", { protect: true })] });
  const server = await startServer({ args: ["--dir", folder, "--interval", "1h"] });
  await untilRunning(server, 1);
  writeFiles(folder, { "db.yaml": null });
  const errors = await until(async () => (await list(server, "sources"))[0].status.errors);
  expect(errors).toEqual([expect.stringMatching(/^db.yaml:1:1: Machine db is protected/)]);
});
