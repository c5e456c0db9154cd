// Tokens and certificates on two real servers that share a real PostgreSQL.
import { readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Client } from "../../src/client/client.ts";
import { MachineClass } from "../../src/resources/registry.ts";
import { splitToken } from "../../src/resources/token.ts";
import { accessClient } from "../support/access.js";
import { machineClass } from "../support/manifests.js";
import { newDatabase } from "../support/postgres.js";
import { until } from "../support/server.js";
import { startShared } from "../support/servers.js";

test("a rotation, a revocation and the leader's new key hold on a follower too", async () => {
  const database = await newDatabase();
  const leader = await startShared(database, { args: ["--tls"] });
  const follower = await startShared(database, { args: ["--tls"] });
  const ca = readFileSync(path.join(follower.data, "tls.crt"), "utf8");
  const atFollower = (token) => new Client({ server: follower.url, token, ca });

  const { token } = await accessClient({ ...follower, ca }).rotateToken("admin.token", { overlap: "0s" });
  const tokenIn = ({ data }) => readFileSync(path.join(data, "admin.token"), "utf8").trim();
  await until(() => [leader, follower].every((server) => tokenIn(server) === splitToken(token).secret));
  await expect(atFollower(follower.token).list(MachineClass)).rejects.toMatchObject({ reason: "Unauthorized" });

  for (const name of ["tls.key", "tls.crt"]) rmSync(path.join(leader.data, name));
  await until(() => leader.log.some((line) => line.includes("serving a new certificate")));
  const access = accessClient({ url: follower.url, token, ca });
  await until(() => atFollower(token).apply([machineClass()]));
  await until(() => access.tokens());
  expect((await access.audit({ action: "create" })).items[0].by).toBe("the admin token from 127.0.0.1 for 127.0.0.1");

  const watch = atFollower((await access.createToken({ name: "ci", role: "viewer" })).token).watch(MachineClass);
  await watch.next();
  const draining = async () => {
    for await (const _ of watch);
  };
  await Promise.all([expect(draining()).rejects.toThrow(), access.revokeToken("ci")]);
});
