// Real SIGKILLs of the leader while clients write and the fleet changes. KILLS sets how many.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Machine, NetworkInterface } from "../../src/resources/registry.ts";
import { startAgent } from "../support/agent.js";
import { attachments, machine, machineClass, network, pool } from "../support/manifests.js";
import { newDatabase } from "../support/postgres.js";
import { until } from "../support/server.js";
import { clientOf, leads, startShared } from "../support/servers.js";
import { seededRandom } from "../support/simulation.js";

const KILLS = Number(process.env.KILLS ?? 2);

test("leaders killed under load lose no acknowledged write, and no machine restarts or loses its address", {
  timeout: 60_000 + KILLS * 20_000,
}, async () => {
  const [database, random] = [await newDatabase(), seededRandom(1)];
  const servers = [await startShared(database), await startShared(database)];
  await startAgent({ server: servers[0], name: "kvm-1" });
  const client = clientOf(servers);
  await client.apply([machineClass(), network(), pool("near"), pool("far", { host: "kvm-1" })]);
  const [kept, gone] = [new Map(), new Set()];
  let made = 0;
  let isWriting = true;
  async function writeOnce() {
    const [oldest] = kept.keys();
    if (kept.size > 100) {
      kept.delete(oldest);
      gone.add((await client.delete(Machine, { name: oldest })).metadata.name);
    } else {
      const { metadata } = await client.create(Machine, machine(`m-${made++}`, attachments));
      kept.set(metadata.name, metadata.uid);
    }
  }
  const writers = Array.from({ length: 4 }, async () => {
    while (isWriting)
      await writeOnce()
        .catch(() => {})
        .then(() => sleep(10));
  });
  for (let kill = 0; kill < KILLS; kill++) {
    await sleep(200 + random.fraction() * 500);
    const leader = await until(() => servers.find(leads));
    await leader.kill();
    await until(() => servers.some((each) => each !== leader && leads(each)));
    const args = ["--listen", new URL(leader.url).host];
    servers[servers.indexOf(leader)] = await startShared(database, { data: leader.data, args });
  }
  isWriting = false;
  await Promise.all(writers);

  const machines = await until(async () => {
    const { items } = await servers[0].client.list(Machine);
    return items.every(({ status, metadata }) => status.state === "Running" && !metadata.deletionTimestamp) && items;
  });
  const uids = new Map(machines.map(({ metadata }) => [metadata.name, metadata.uid]));
  expect(kept.size).toBeGreaterThan(10);
  expect([...kept].filter(([name, uid]) => uids.get(name) !== uid)).toEqual([]);
  expect([...gone].filter((name) => uids.has(name))).toEqual([]);
  expect(machines.filter(({ status }) => status.restarts)).toEqual([]);
  const addresses = (await client.list(NetworkInterface)).items.map(({ status }) => status.ip);
  expect(new Set(addresses).size).toBe(machines.length);
  expect((await client.events()).items.filter(({ type }) => type === "Warning")).toEqual([]);
  await expect.poll(async () => (await servers[1].client.list(Machine)).items).toEqual(machines);
});
