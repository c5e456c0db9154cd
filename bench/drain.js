// From a drain request until every machine of a simulated pool is Running and Ready on another, and the pool is empty.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { fleetFiles } from "./fleet.js";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: { machines: { type: "string", default: "1000" }, runs: { type: "string", default: "5" } },
});
const machines = Number(values.machines);

const poolYaml = (name, host) =>
  JSON.stringify({
    apiVersion: "drover/v1",
    kind: "MachinePool",
    metadata: { name },
    spec: { driver: "simulated", host },
  });

const conditionOf = ({ status }, type) => status.conditions.find((each) => each.type === type);

async function until(lab, pool, type) {
  while (conditionOf(await lab.call("GET", `machinepools/${pool}`), type)?.status !== "True") await sleep(10);
}

/** Without `host`, both pools are the server's own. With it, every machine is copied to an agent. */
async function timeDrain(lab, host) {
  await lab.commit({ ...fleetFiles({ machines, pools: 0 }), "old.json": poolYaml("old") });
  await lab.timeUntil("machines", "status.state=Running", machines, () => lab.push());
  await lab.call("POST", "machinepools", JSON.parse(poolYaml("new", host)));
  await until(lab, "new", "Ready");
  const started = performance.now();
  await lab.call("POST", "machinepools/old/drain", {});
  await until(lab, "old", "Drained");
  const elapsed = performance.now() - started;
  const { items } = await lab.call("GET", "machines");
  const moved = items.filter((each) => each.status.pool === "new" && conditionOf(each, "Ready").status === "True");
  if (moved.length !== machines) throw new Error(`only ${moved.length} machines are ready on the new pool`);
  return elapsed;
}

function timeDrainToAgent(lab) {
  lab.startAgent("other");
  return timeDrain(lab, "other");
}

const figures = { local: [], remote: [] };
for (let run = 0; run < Number(values.runs); run++) {
  figures.local.push(await withLab(timeDrain));
  figures.remote.push(await withLab(timeDrainToAgent));
}
report(
  `${machines} simulated machines drained to another pool`,
  figures.local,
  "ms",
  machines === 1000 ? 1000 : undefined,
);
report("the same to a pool of another host, each copied through the server", figures.remote, "ms");
