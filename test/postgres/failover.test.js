// Real servers and agents on a real PostgreSQL, with simulated pools.
import { expect, onTestFinished, test } from "vitest";
import { follow } from "../../src/client/follow.ts";
import { API_ROOT } from "../../src/resources/api.ts";
import { Machine, MachineClass, NetworkInterface, Source, Volume } from "../../src/resources/registry.ts";
import { createToken, startAgent } from "../support/agent.js";
import { makeRepository } from "../support/git.js";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { newDatabase, PASSWORD, postgres, sql } from "../support/postgres.js";
import { drover, scratch, until } from "../support/server.js";
import { clientOf, DROVER_KEY, leads, reaches, startShared } from "../support/servers.js";
import { proxyTo } from "../support/tcp-proxy.js";

const call = ({ url, token }, path, init = {}) =>
  fetch(`${url}${API_ROOT}/${path}`, {
    ...init,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...init.headers },
  });
const readiness = async ({ url }) => (await fetch(`${url}/readyz`)).status;
const namesOf = async ({ client }, kind) => (await client.list(kind)).items.map(({ metadata }) => metadata.name);

/** By a watch, which has to find its own way to another server. */
function whenRunning(client, name) {
  const following = follow(client, Machine);
  const opened = following.next();
  const done = opened.then(async () => {
    for await (const { objects } of following) if (objects.get(`default/${name}`)?.status.state === "Running") return;
  });
  return { opened, done };
}

test("a follower serves reads and watches, passes on the rest, and takes over a fleet that notices nothing", async () => {
  const database = await newDatabase();
  const repository = makeRepository(scratch());
  const fleet = [machineClass(), pool(), network(), machine("web-1", attachments), machine("off", { power: "Off" })];
  const first = repository.push({ "fleet.yaml": fleet });
  const args = ["--repo", repository.bare];
  const [one, other] = await Promise.all([startShared(database, { args }), startShared(database, { args })]);
  await until(() => leads(one) || leads(other));
  const [leader, follower] = leads(one) ? [one, other] : [other, one];
  expect([follower.token, leads(follower), await readiness(follower)]).toEqual([leader.token, false, 200]);
  await reaches(follower.client, "web-1");

  const { resourceVersion } = (await leader.client.list(MachineClass)).metadata;
  const watches = [leader, follower].map(({ client }) => client.watch(MachineClass, { resourceVersion }));
  for (let round = 0; round < 5; round++) {
    const [writer, reader] = round % 2 ? [leader, follower] : [follower, follower];
    const { metadata } = await writer.client.create(MachineClass, machineClass("brief"));
    expect((await reader.client.get(MachineClass, metadata)).metadata.uid).toBe(metadata.uid);
    await writer.client.delete(MachineClass, metadata);
    expect(await reader.client.find(MachineClass, metadata)).toBeUndefined();
  }
  const [atLeader, atFollower] = await Promise.all(
    watches.map(async (watch) => {
      const told = [];
      for await (const { type, object } of watch)
        if (type !== "MODIFIED" && told.push([type, object.metadata.uid]) === 10) return told;
    }),
  );
  expect(atFollower).toEqual(atLeader);

  const viewer = { ...follower, token: await createToken(follower, "looker", "--role", "viewer") };
  const body = JSON.stringify(machineClass("big"));
  expect((await call(viewer, "machines")).status).toBe(200);
  expect((await call(viewer, "machineclasses", { method: "POST", body })).status).toBe(403);
  expect((await call(follower, "machineclasses", { method: "POST", body: " ".repeat(3e6) })).status).toBe(413);
  expect((await fetch(`${follower.url}/hooks/default`, { method: "POST", body })).status).toBe(401);
  expect((await follower.drover(["logs", "web-1"])).stdout).toContain("web-1 is simulated");

  const second = repository.push({ "more.yaml": [machine("kept", attachments)] });
  await reaches(follower.client, "kept");
  await follower.client.create(Machine, machine("binned", attachments));
  await reaches(follower.client, "binned");
  await follower.client.delete(Machine, { name: "binned" });
  await until(async () => !(await follower.client.find(Machine, { name: "binned" })));
  const client = clientOf([leader, follower]);
  const everything = () =>
    Promise.all([Machine, Volume, NetworkInterface].map(async (k) => (await client.list(k)).items));
  const before = await everything();
  const ofNew = whenRunning(client, "new");
  await ofNew.opened;

  await leader.kill();
  // A write on a connection that the leader's death has just cut would rightly fail, as one in doubt.
  await clientOf([leader, follower]).create(Machine, machine("new"));
  await ofNew.done;
  await client.delete(Machine, { name: "new" });
  await until(async () => !(await client.find(Machine, { name: "new" })));
  expect(await everything()).toEqual(before);

  const env = { ...follower.env, DROVER_SERVER: `${leader.url},${follower.url}` };
  expect(await drover(["restore", "machine", "binned"], { env })).toMatchObject({ code: 0 });
  await reaches(client, "binned");
  repository.push({ "third.yaml": [machine("third")] });
  await reaches(client, "third");
  expect(await drover(["rollback", "default", second], { env })).toMatchObject({ code: 0 });
  expect((await client.get(Source, { name: "default" })).status.revision).toBe(second);
  expect((await drover(["history"], { env })).stdout).toContain(first.slice(0, 7));
  expect([...leader.log, ...follower.log].filter((line) => /"error"|hunter2/.test(line))).toEqual([]);
});

test("an agent that was given one address goes on with another server, under the same pinned certificate", async () => {
  const database = await newDatabase();
  const leader = await startShared(database, { args: ["--tls"] });
  const agent = await startAgent({ server: leader, name: "kvm-1" });
  const follower = await startShared(database, { args: ["--tls"] });
  await follower.client.apply([machineClass(), pool("far", { host: "kvm-1" }), machine()]);
  const before = await reaches(follower.client, "web-1");
  const token = await createToken(follower, "operator", "--role", "admin");
  expect(token).toContain(".sha256-");

  await leader.kill();
  const client = clientOf([leader, follower], { token });
  await client.create(Machine, machine("web-2"));
  await reaches(client, "web-2");
  await agent.kill();
  await startAgent({ ...agent, server: leader });
  expect((await follower.drover(["logs", "web-1"])).stdout).toContain("web-1 is simulated");
  expect(await client.get(Machine, before.metadata)).toEqual(before);
});

async function deposeLeader(fail, mend) {
  const database = await newDatabase();
  const proxy = await proxyTo(database);
  const leader = await startShared(proxy.url);
  const [follower] = await Promise.all([startShared(database), startAgent({ server: leader, name: "kvm-1" })]);
  await follower.client.apply([machineClass(), pool("far", { host: "kvm-1" }), machine()]);
  await reaches(follower.client, "web-1");
  const client = clientOf([leader, follower]);
  const ofNew = whenRunning(client, "web-2");
  await ofNew.opened;

  fail({ leader, proxy });
  const late = call(leader, "machineclasses", {
    method: "POST",
    body: JSON.stringify(machineClass("late")),
    // As if by way of a follower, so that it is not passed on to the new leader.
    headers: { "drover-forwarded": "1" },
  });
  await until(() => leads(follower));
  await client.create(Machine, machine("web-2"));
  await ofNew.done;

  mend({ leader, proxy });
  expect((await late).status).toBe(503);
  await until(async () => (await readiness(leader)) === 200 && !leads(leader));
  await leader.client.create(Machine, machine("web-3"));
  await reaches(leader.client, "web-3");
  for (const server of [leader, follower]) expect(await namesOf(server, MachineClass)).toEqual(["small"]);
  expect([leads(leader), leads(follower)]).toEqual([false, true]);
}

// Both at once, since each waits out the leader's silence.
test("a leader that is frozen, or cut off from the database, is replaced, commits nothing, and follows when it is back", () =>
  Promise.all([
    deposeLeader(
      ({ leader }) => leader.process.kill("SIGSTOP"),
      ({ leader }) => leader.process.kill("SIGCONT"),
    ),
    deposeLeader(
      ({ proxy }) => proxy.swallow(),
      ({ proxy }) => proxy.heal(),
    ),
  ]));

test("a write whose connection drops is refused, and memory agrees with the database, also after its restart", async () => {
  const database = await newDatabase();
  const proxy = await proxyTo(database);
  const server = await startShared(proxy.url);
  const create = (name) => server.client.create(MachineClass, machineClass(name));
  const watching = new AbortController();
  onTestFinished(() => watching.abort());
  const added = [];
  const { resourceVersion } = (await server.client.list(MachineClass)).metadata;
  (async () => {
    for await (const { type, object } of server.client.watch(MachineClass, {
      resourceVersion,
      signal: watching.signal,
    }))
      if (type === "ADDED") added.push(object.metadata.name);
  })().catch(() => {});

  for (const when of ["before", "after"]) {
    proxy.dropAt(`cut-${when}`, when);
    await expect(create(`cut-${when}`)).rejects.toMatchObject({ reason: "ServiceUnavailable" });
    await create(`next-${when}`);
  }
  await (await postgres()).crash();
  await expect(create("down")).rejects.toMatchObject({ reason: "ServiceUnavailable" });
  await until(async () => (await readiness(server)) === 503);
  expect(await namesOf(server, MachineClass)).not.toContain("down");
  await expect(server.client.find(MachineClass, { name: "down" })).rejects.toThrow("cannot keep up");
  await (await postgres()).start();
  await until(async () => (await readiness(server)) === 200);
  await create("up");

  const kept = ["next-before", "cut-after", "next-after", "up"];
  const rows = await sql(database, "SELECT body FROM drover_objects WHERE id LIKE '%MachineClass/%' ORDER BY position");
  expect(rows.map(({ body }) => JSON.parse(body).metadata.name)).toEqual(kept);
  expect((await namesOf(server, MachineClass)).sort()).toEqual(kept.toSorted());
  await expect.poll(() => added).toEqual(kept);
  expect(server.log.join()).not.toContain(PASSWORD);

  const serve = (env, url = database) =>
    drover(["serve", "--data", scratch(), "--listen", "127.0.0.1:0", "--database", url], {
      env: { ...server.env, ...env },
    });
  const refusals = await Promise.all([
    serve({ DROVER_KEY: "" }),
    serve({ DROVER_KEY: Buffer.alloc(32, 1).toString("base64") }),
    serve({ DROVER_KEY }, database.replace(PASSWORD, `${PASSWORD}!`)),
  ]);
  expect(refusals).toMatchObject(
    ["needs DROVER_KEY", "this key does not open", "password authentication failed"].map((cause) => ({
      code: 1,
      stderr: expect.stringContaining(cause),
    })),
  );
  expect(JSON.stringify(refusals)).not.toContain(PASSWORD);
  expect(JSON.stringify(await sql(database, "SELECT body FROM drover_objects"))).not.toContain(server.token);
});
