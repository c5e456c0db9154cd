// Real processes and default flags. test/hosts/lost-store.test.js has the finer points, in a simulation.
import { cpSync, readdirSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { toWritten } from "../../src/resources/manifest.ts";
import { Machine } from "../../src/resources/registry.ts";
import { createToken, startAgent } from "../support/agent.js";
import { makeRepository } from "../support/git.js";
import { machine, machineClass, pool } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { guestsIn, statesOn } from "./fleet.js";

test("a server on an older database, an empty one or no data folder at all neither destroys nor doubles a guest", async () => {
  const repository = makeRepository(scratch());
  const base = [machineClass(), pool("far", { host: "far" }), machine("first")];
  const push = (...more) => repository.push({ "fleet.yaml": [...base, ...more].map(toWritten) });
  const data = path.join(scratch(), "data");
  const env = { XDG_STATE_HOME: scratch() };
  let server;
  let agent;
  const startBoth = async (meanwhile) => {
    server = await startServer({ data, env, args: ["--repo", repository.bare] });
    await meanwhile?.();
    agent = await startAgent({ server, name: "far", data: agent?.data, token: server.token });
  };
  const running = (count) =>
    until(async () => Object.values(await statesOn(server)).filter((state) => state === "Running").length === count);
  const storeFilesIn = (folder) => readdirSync(folder).filter((name) => name.startsWith("store.db"));
  const dropStore = () => storeFilesIn(data).map((name) => rmSync(path.join(data, name)));

  push();
  await startBoth();
  await running(1);
  const older = scratch();
  cpSync(data, older, { recursive: true });
  push(machine("second"));
  await running(2);
  // The server's own pool would take a machine at once.
  push(machine("second"), pool("near"));
  await server.client.sync("default");
  const guests = guestsIn(agent.data);

  for (const lose of [
    () => dropStore() && storeFilesIn(older).map((name) => cpSync(path.join(older, name), path.join(data, name))),
    dropStore,
    () => rmSync(data, { recursive: true }),
  ]) {
    await Promise.all([server.kill(), agent.kill()]);
    lose();
    await startBoth(async () => {
      const second = () => server.client.get(Machine, { namespace: "default", name: "second" });
      await until(async () => (await second()).status.conditions[0].message.includes("the store was lost"));
    });
    await running(2);
    expect([guestsIn(agent.data), guestsIn(data)]).toEqual([guests, []]);
  }
});

test("a server on a new computer waits for a host that knows neither its certificate nor a token of its", async () => {
  const repository = makeRepository(scratch());
  const fleet = [machineClass(), pool("far", { host: "far" }), machine("db")];
  const push = (...more) => repository.push({ "fleet.yaml": [...fleet, ...more].map(toWritten) });
  const args = ["--repo", repository.bare, "--tls"];
  push();
  const old = await startServer({ args });
  const agent = await startAgent({ server: old, name: "far" });
  await until(async () => (await statesOn(old)).db === "Running");
  const guests = guestsIn(agent.data);
  await old.kill();

  push(pool("near"));
  const server = await startServer({ args: [...args, "--listen", new URL(old.url).host] });
  const db = () => server.client.get(Machine, { name: "db" });
  await until(async () => (await db()).status.conditions[0].message.includes("the store was lost"));
  await agent.kill();
  await startAgent({ server, name: "far", data: agent.data, token: await createToken(server, "far") });
  await until(async () => (await db()).status.state === "Running");
  expect([guestsIn(agent.data), guestsIn(server.data)]).toEqual([guests, []]);
});
