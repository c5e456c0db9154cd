import { expect, test } from "vitest";
import { start } from "../cli/drover.js";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { DROVER, startServer, until } from "../support/server.js";

test("restore lists the trash and brings a machine back, and purge empties it by name", async () => {
  const { client, drover, env } = await startServer();
  await client.apply([machineClass(), network(), pool(), machine("db", attachments)]);
  await drover(["wait", "machine", "db"]);
  expect((await drover(["restore"])).stderr).toBe("The trash is empty.\n");
  await drover(["delete", "machine", "db", "--wait"]);
  const { stdout } = await drover(["restore"]);
  expect(stdout).toMatch(/^Machine +default +db +- +rack-1 +\w+ ago +in 7d +Kept/m);
  expect(stdout).toMatch(/^Volume +default +db-scratch +1Gi /m);

  expect((await drover(["restore", "machine", "dc"])).stderr).toContain("the trash has no Machine dc");
  expect((await drover(["purge", "machines"])).stderr).toContain("name one machine or volume");
  expect((await drover(["restore", "machine/db", "--wait"])).stdout).toContain("Machine db is ready");
  await drover(["delete", "machine", "db", "--wait"]);
  const onTerminal = start("script", ["-qec", 'exec "$NODE" "$DROVER" purge machine db', "/dev/null"], {
    env: { ...env, NODE: process.execPath, DROVER },
  });
  await until(() => /db-scratch.*Erase for good/s.test(onTerminal.stdout));
  onTerminal.child.stdin.write("n\r");
  expect(await onTerminal.ended).toMatchObject({ code: 1, stdout: expect.stringContaining("nothing was purged") });
  expect((await drover(["restore"])).stdout).not.toContain("Purging");
  expect((await drover(["purge", "machine", "db"])).stdout).toContain("Volume db-scratch is being erased");
  await until(async () => JSON.parse((await drover(["restore", "-o", "json"])).stdout).items.length === 0);
}, 30_000);
