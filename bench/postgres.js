// PostgreSQL beside SQLite, both waiting for the disk, and the time from killing the leader until another schedules.
// Usage: node bench/postgres.js [throughput|failover]. RUNS and MACHINES override the defaults.
import { randomBytes } from "node:crypto";
import { runPostgres } from "../test/support/postgres-process.js";
import { fleetFiles, manifest } from "./fleet.js";
import { median, report, withLab } from "./lab.js";

const [only] = process.argv.slice(2);
const RUNS = Number(process.env.RUNS ?? 3);
const MACHINES = Number(process.env.MACHINES ?? 10_000);
const WRITES = 1000;
const RUNNING = ["machines", "status.state=Running"];

process.env.DROVER_KEY = randomBytes(32).toString("base64");

async function bringUp(lab) {
  await lab.commit(fleetFiles({ machines: MACHINES, pools: Math.ceil(MACHINES / 20) }));
  return lab.timeUntil(...RUNNING, MACHINES, () => lab.push());
}

const create = (lab, name) =>
  lab.call("POST", "namespaces/default/machines", manifest("Machine", name, { class: "small" }));

/** Until all are acknowledged. */
async function createFrom(lab, clients) {
  const started = performance.now();
  let made = 0;
  const client = async () => {
    while (made < WRITES) await create(lab, `by-${clients}-${made++}`);
  };
  await Promise.all(Array.from({ length: clients }, client));
  return performance.now() - started;
}

async function workloads(lab) {
  return {
    [`a push of ${MACHINES} machines, until all run`]: await bringUp(lab),
    [`${WRITES} creates from 32 clients`]: await createFrom(lab, 32),
    [`${WRITES} creates from 1 client`]: await createFrom(lab, 1),
  };
}

async function throughput(postgres) {
  const [onSqlite, onPostgres] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    onSqlite.push(await withLab(workloads));
    onPostgres.push(await withLab(workloads, ["--database", await postgres.createDatabase()]));
  }
  for (const name of Object.keys(onSqlite[0])) {
    const [sqliteMs, postgresMs] = [onSqlite, onPostgres].map((runs) => runs.map((times) => times[name]));
    report(`${name}, SQLite`, sqliteMs, "ms");
    report(`${name}, PostgreSQL`, postgresMs, "ms", Math.round(2 * median(sqliteMs)));
  }
}

async function failover(first) {
  const [placedMs, runningMs] = [[], []];
  const servers = [first];
  try {
    await bringUp(first);
    for (let run = 0; run < RUNS; run++) {
      const [leader, follower] = [servers.at(-1), await first.sibling(run)];
      servers.push(follower);
      const name = `after-${run}`;
      const killAndCreate = async () => {
        process.kill(leader.pid, "SIGKILL");
        await leader.stop();
        await create(follower, name);
      };
      const waitFor = (selector, action) =>
        follower.timeUntil("machines", `metadata.name=${name},${selector}`, 1, action);
      let placing;
      const running = await waitFor("status.state=Running", () => {
        placing = waitFor("status.state!=Pending", killAndCreate);
      });
      placedMs.push(await placing);
      runningMs.push(running);
    }
  } finally {
    for (const server of servers) await server.stop();
  }
  report(`leader of ${MACHINES} machines killed, until a new one is placed`, placedMs, "ms", 3000);
  report("the same until it runs", runningMs, "ms");
}

const postgres = await runPostgres();
try {
  if (only !== "failover") await throughput(postgres);
  if (only !== "throughput") await withLab(failover, ["--database", await postgres.createDatabase()]);
} finally {
  await postgres.remove();
}
