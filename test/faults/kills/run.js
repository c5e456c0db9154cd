// SIGKILL under load, again and again.   node test/faults/kills/run.js [--kills 1000] [--seed N]
// The seed picks victims and delays. Real processes keep their own time, so a run cannot be replayed; its files are kept.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { Guests } from "./guests.js";
import { Load, POOL_LIMIT } from "./load.js";
import { HOSTS, Rig } from "./rig.js";

/** A kill comes after so many writes at most, and then at any instant of the next few. */
const MOST_WRITES = 40;
const LONGEST_DELAY_MS = 20;
const SETTLE_EVERY = 50;
const SETTLE_MS = 120_000;

/** Once the kills pause, the newest commit must come into force and the pools fill, with one guest to each machine. */
async function settle(load, guests) {
  for (const deadline = Date.now() + SETTLE_MS; ; await sleep(50)) {
    const machines = await load.check();
    const { names, addresses } = guests.check();
    const running = machines.filter(({ status }) => status.state === "Running").map(({ metadata }) => metadata.name);
    const isSettled =
      load.isCaughtUp &&
      machines.every(({ metadata }) => !metadata.deletionTimestamp) &&
      running.length === Math.min(machines.length, HOSTS.length * POOL_LIMIT) &&
      `${running.sort()}` === `${names.sort()}`;
    if (isSettled) return assert.equal(new Set(addresses).size, names.length, "guests share an address");
    assert(Date.now() < deadline, `it does not settle: ${JSON.stringify(machines.map(({ status }) => status))}`);
  }
}

/** Resolves to the victims. One time in ten the server is killed again while it starts. */
async function strike(rig, load, random) {
  const victim = random() < 0.6 ? "server" : HOSTS[1 + Math.floor(random() * 2)];
  let isOn = true;
  const writing = load.run(() => isOn);
  const target = load.acknowledged + Math.floor(random() * MOST_WRITES);
  while (load.acknowledged < target && rig.complaints.length === 0) await Promise.race([writing, sleep(3)]);
  await Promise.race([writing, sleep(random() * LONGEST_DELAY_MS)]);
  isOn = false;
  await Promise.all([writing, rig.kill(victim)]);
  const again = victim === "server" && random() < 0.1;
  if (again) {
    await Promise.race([rig.start(victim), sleep(200 + random() * 200)]);
    await rig.kill(victim);
  }
  await rig.start(victim);
  return again ? [victim, victim] : [victim];
}

export async function runKills({ kills, seed, onProgress = () => {} }) {
  const generator = xoroshiro128plus(seed);
  const random = () => uniformFloat64(generator);
  const rig = new Rig();
  const load = new Load(rig, random);
  const guests = new Guests(rig.folder, (name) => load.mayBeGone(name));
  const victims = [];
  const summary = () => ({
    kills: victims.length,
    ofServer: victims.filter((victim) => victim === "server").length,
    acknowledged: load.acknowledged,
    commits: load.commits.length,
    rotations: load.rotations,
    guests: guests.lives.size,
  });
  try {
    await load.push();
    await rig.start("server");
    await Promise.all(HOSTS.slice(1).map((host) => rig.start(host)));
    while (victims.length < kills) {
      await settle(load, guests);
      for (const pause = Math.min(kills, victims.length + SETTLE_EVERY); victims.length < pause; ) {
        victims.push(...(await strike(rig, load, random)));
        assert.deepEqual(rig.complaints, []);
        guests.check();
        await load.check();
      }
      onProgress(summary());
    }
    await settle(load, guests);
  } catch (cause) {
    await rig.close({ keepFiles: true });
    throw new Error(`after ${victims.length} kills with seed ${seed}, in ${rig.folder}: ${cause.message}`, { cause });
  }
  await rig.close({ keepFiles: false });
  return summary();
}

if (process.argv[1] === import.meta.filename) {
  const options = { kills: { type: "string", default: "1000" }, seed: { type: "string", default: `${process.pid}` } };
  const { kills, seed } = parseArgs({ options }).values;
  const show = (summary) => `${JSON.stringify(summary)} in ${Math.round(process.uptime())} s`;
  const onProgress = (summary) => console.log(show(summary));
  console.log(`no violation: ${show(await runKills({ kills: Number(kills), seed: Number(seed), onProgress }))}`);
}
