import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Machine, Source, Volume } from "../../src/resources/registry.ts";
import { attachments, machine, machineClass, network, pool, volume } from "../support/manifests.js";
import { drover, scratch, startServer, until } from "../support/server.js";

test("a second server on a data folder exits 1, and the lock dies with the first", async () => {
  const first = await startServer();
  for (const name of ["admin.token", "store.db", "store.db-wal"])
    expect(statSync(path.join(first.data, name)).mode & 0o777, name).toBe(0o600);
  const second = await drover(["serve", "--data", first.data, "--listen", "127.0.0.1:0"], { env: first.env });
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("another drover server is using it") });
  await first.kill();
  expect((await startServer({ data: first.data })).token).toBe(first.token);
});

test("SIGKILL under load loses no acknowledged write and restarts no simulated guest", async () => {
  const first = await startServer();
  await first.client.apply([
    machineClass(),
    network(),
    pool(),
    machine("web-1", { ...attachments, userData: "hunter2" }),
  ]);
  await until(async () => (await first.client.get(Machine, { name: "web-1" })).status.state === "Running");
  const before = await first.client.get(Machine, { name: "web-1" });
  const acknowledged = [];
  const writers = Array.from({ length: 16 }, async (_, writer) => {
    for (let index = 0; ; index++)
      acknowledged.push((await first.client.create(Volume, volume(`v-${writer}-${index}`))).metadata.name);
  });
  const ended = Promise.allSettled(writers);
  await until(() => acknowledged.length > 200);
  await first.kill();
  await ended;
  const files = readdirSync(first.data, { recursive: true })
    .map((name) => path.join(first.data, name))
    .filter((file) => statSync(file).isFile());
  expect(files.filter((file) => readFileSync(file).includes("hunter2"))).toEqual([]);
  const { client } = await startServer({ data: first.data });
  expect((await client.list(Volume)).items.map(({ metadata }) => metadata.name)).toEqual(
    expect.arrayContaining(acknowledged),
  );
  await client.apply([machine("web-2")]);
  await until(async () => (await client.get(Machine, { name: "web-2" })).status.state === "Running");
  expect(await client.get(Machine, { name: "web-1" })).toEqual(before);
});

test("with --tls a local client finds the server, its token and its certificate unaided", async () => {
  const server = await startServer({ args: ["--tls"] });
  expect(server.url).toMatch(/^https:/);
  expect(
    await drover(["get", "machines"], { env: { ...server.env, DROVER_SERVER: "", DROVER_TOKEN: "" } }),
  ).toMatchObject({ code: 0 });
  expect(await server.stop()).toBe(0);
});

test("the default source keeps a forced drift setting, outlasts a start without its flag, and releases its objects when deleted", async () => {
  const folder = path.join(scratch(), "config");
  mkdirSync(folder);
  writeFileSync(path.join(folder, "volume.json"), JSON.stringify(volume()));
  const first = await startServer({ args: ["--dir", folder] });
  await until(() => first.client.get(Volume, { name: "data" }));
  await expect(first.client.patch(Volume, { name: "data" }, { spec: { size: "2Gi" } })).rejects.toThrow(
    "is owned by Source default (volume.json)",
  );
  await first.client.patch(Source, { name: "default" }, { spec: { drift: "Report" } }, { force: true });
  await first.stop();
  const second = await startServer({ data: first.data, args: ["--dir", folder] });
  expect((await second.client.get(Source, { name: "default" })).spec.drift).toBe("Report");
  await second.stop();
  const { client } = await startServer({ data: first.data });
  expect((await client.sync("default")).status.conditions).toMatchObject([{ status: "False", reason: "Unreadable" }]);
  expect((await client.get(Volume, { name: "data" })).metadata.owner).toMatchObject({ type: "source" });
  await client.delete(Source, { name: "default" }, { force: true });
  await until(async () => (await client.list(Source)).items.length === 0);
  expect((await client.get(Volume, { name: "data" })).metadata.owner).toBeUndefined();
});

test.each([
  [["--listen", "7780"], "--listen must be HOST:PORT"],
  [["--branch", "main"], "need --repo or --dir"],
  [["--repo", ".", "--interval", "30"], "--interval: must be a duration"],
])("serve %j is refused before anything is made", async (args, message) => {
  const data = scratch();
  expect(await drover(["serve", "--data", data, ...args])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(data)).toEqual([]);
});
