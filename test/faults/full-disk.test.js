// A real ENOSPC, on a small tmpfs in a user and mount namespace that needs no root.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Secret } from "../../src/resources/registry.ts";
import { machine } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { applyAndWait, fleet, get, guestsIn, secret, statesOn } from "./fleet.js";

/** Resolves to a folder on the disk, by way of the root of the process that holds the namespace. */
async function smallDisk() {
  const mountPoint = scratch();
  const script = 'mount -t tmpfs -o size=4m small "$0" && echo made && exec cat';
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", script, mountPoint]);
  onTestFinished(() => holder.stdin.end());
  const made = await Promise.race([once(holder.stdout, "data"), text(holder.stderr)]);
  if (typeof made === "string") throw new Error(`this test needs user namespaces: ${made}`);
  const enter = ["nsenter", "--target", `${holder.pid}`, "--user", "--mount", "--preserve-credentials"];
  return { inside: mountPoint, outside: `/proc/${holder.pid}/root${mountPoint}`, enter };
}

test("on a full disk writes are refused and forgotten, reads go on, and the server recovers once there is room", async () => {
  const disk = await smallDisk();
  mkdirSync(path.join(disk.outside, "data"));
  // The server logs to the full disk too. Its first lines are passed on, so that it is seen to start.
  const logged = 'tail -F -s 0.02 -n +1 --pid $$ "$0/log" >&2 2>/dev/null & exec "$@" --data "$0/data" 2>>"$0/log"';
  writeFileSync(path.join(disk.outside, "log"), "");
  const data = path.join(scratch(), "data");
  symlinkSync(path.join(disk.outside, "data"), data);
  const start = () => startServer({ data, within: [...disk.enter, "sh", "-c", logged, disk.inside] });
  const server = await start();
  await applyAndWait(server, fleet);
  const guests = guestsIn(data);
  const secrets = async ({ client }) => (await client.list(Secret)).items.map(({ metadata }) => metadata.name).sort();

  const [filler, logFile] = ["filler", "log"].map((name) => path.join(disk.outside, name));
  const logBytes = 4096 * Math.ceil(readFileSync(logFile).length / 4096);
  writeFileSync(logFile, "\n".repeat(logBytes - readFileSync(logFile).length), { flag: "a" });
  expect(() => writeFileSync(filler, Buffer.alloc(2 ** 23))).toThrow("ENOSPC");
  const refused = server.client.apply([secret("refused", "x".repeat(100_000)), machine("refused")]);
  await expect(refused).rejects.toMatchObject({ reason: "ServiceUnavailable", message: /disk is full/ });
  await expect(server.client.apply([secret("later", "x".repeat(100_000))])).rejects.toThrow("could not be stored");
  expect([await secrets(server), await statesOn(server)]).toEqual([["db"], { "web-1": "Running", "web-2": "Running" }]);
  expect((await get(server, "/apis/drover/v1/backup")).status).toBe(200);
  expect(readFileSync(logFile).length).toBe(logBytes);

  rmSync(filler);
  await until(async () => (await get(server, "/readyz")).ok);
  await applyAndWait(server, [secret("kept"), machine("kept")]);
  expect(readFileSync(logFile, "utf8")).toContain("the store was reloaded");
  await server.kill();
  writeFileSync(logFile, "");
  expect(await secrets(await start())).toEqual(["db", "kept"]);
  expect(guestsIn(data)).toEqual([expect.stringMatching(/^kept /), ...guests]);
});
