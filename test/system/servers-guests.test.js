// Real QEMU guests of a pool without a host, while servers on a real PostgreSQL come and go.
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { callerWith } from "../support/access.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { newDatabase } from "../support/postgres.js";
import { drover, scratch, startServer, until } from "../support/server.js";
import { DROVER_KEY, leads, reaches, startShared } from "../support/servers.js";

const hostsOf = async (server) => JSON.parse((await callerWith(server, server.token)("GET", "/hosts")).text).items;

test("a guest stays in its server's folder and runs once, through a move to PostgreSQL, failovers, a lost database and the way back", async () => {
  const folder = scratch();
  const guests = () => guestProcesses(folder).map(({ pid }) => pid);
  onTestFinished(() => guests().map((pid) => process.kill(pid, "SIGKILL")));
  const args = ["--images", tinyGuestFolder(), "--pool-grace", "1s"];
  const [home, away] = ["home", "away"].map((name) => ({ data: path.join(folder, name), args }));
  const fleet = [
    machineClass("small", { cpu: 1, memory: "128Mi" }),
    pool("local", { driver: "qemu" }),
    manifest("Image", "tiny", TINY_GUEST),
    machine("web-1", { image: "tiny", disposable: true, volumes: [{ name: "d", ephemeral: { size: "8Mi" } }] }),
  ];
  const alone = await startServer({ ...home, env: { DROVER_KEY } });
  await alone.client.apply(fleet);
  const { metadata } = await reaches(alone.client, "web-1");
  const running = guests();
  expect(running).toHaveLength(1);

  const [backup, database] = [path.join(folder, "backup"), await newDatabase()];
  expect(await alone.drover(["backup", backup])).toMatchObject({ code: 0 });
  await alone.stop();
  expect(await drover(["backup", "restore", backup, "--database", database], alone)).toMatchObject({ code: 0 });
  const first = await startShared(database, home);
  const second = await startShared(database, away);
  expect(second.token).toBe(alone.token);
  await until(async () => (await second.drover(["logs", "web-1"])).code === 0);

  const homeName = (await hostsOf(first)).find(({ pools }) => pools.includes("local")).name;
  await first.kill();
  await reaches(second.client, "web-1", "Unknown");
  const back = await startShared(database, home);
  expect([leads(second), leads(back)]).toEqual([true, false]);
  const { metadata: after, status } = await reaches(second.client, "web-1");
  expect([after.uid, status.restarts ?? 0, guests()]).toEqual([metadata.uid, 0, running]);
  expect(await back.drover(["logs", "web-1"])).toMatchObject({ code: 0 });

  await Promise.all([second.kill(), back.kill()]);
  const waitsForHome = async (server) => {
    const { client } = server;
    await client.apply(fleet);
    const awaited = (await hostsOf(server)).find(({ state }) => state === "Absent");
    expect([awaited?.name, (await client.get(Machine, metadata)).status.state]).toEqual([homeName, "Pending"]);
  };
  const unknown = await newDatabase();
  const newcomer = await startShared(unknown, { data: path.join(folder, "new"), args });
  const witness = await startShared(unknown, away);
  await until(() => waitsForHome(newcomer).then(() => true));
  await Promise.all([newcomer.kill(), witness.kill()]);

  const empty = await newDatabase();
  const amnesiac = await startShared(empty, away);
  await until(() => waitsForHome(amnesiac).then(() => true));
  const last = await startShared(empty, home);
  await reaches(amnesiac.client, "web-1");
  expect(guests()).toEqual(running);

  await amnesiac.client.apply([pool("pretend"), machine("idle", { pool: "pretend" })]);
  await reaches(amnesiac.client, "idle");
  expect(await last.drover(["backup", backup])).toMatchObject({ code: 0 });
  await Promise.all([amnesiac.kill(), last.kill()]);
  expect(await drover(["backup", "restore", backup, "--data", home.data, "--replace"], alone)).toMatchObject({
    code: 0,
  });
  const again = await startServer({ ...home, env: { DROVER_KEY } });
  for (const name of ["web-1", "idle"]) expect(await again.drover(["logs", name])).toMatchObject({ code: 0 });
  await again.client.patch(Machine, metadata, { spec: { power: "Off", shutdownTimeout: "1s" } });
  await until(() => guests().length === 0);
});
