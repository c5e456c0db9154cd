// A large MachineSet after its start: a rollout, and a full fleet with a queue.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { manifest } from "./fleet.js";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: { machines: { type: "string", default: "10000" }, runs: { type: "string", default: "3" } },
});
const replicas = Number(values.machines);
const set = (count, userData) =>
  manifest("MachineSet", "web", { replicas: count, template: { spec: { class: "small", userData } } });
const pools = Array.from({ length: replicas / 10 }, (_, index) =>
  manifest("MachinePool", `pool-${index}`, { driver: "simulated", limits: { cpu: 32 } }),
);
const figures = { rollout: [], freed: [] };

for (let run = 0; run < Number(values.runs); run++) {
  await withLab(async (lab) => {
    const apply = (...items) => lab.call("POST", "apply", { items });
    const untilRunning = (count, action) => lab.timeUntil("machines", "status.state=Running", count, action);
    const untilSet = async (holds) => {
      while (!holds((await lab.call("GET", "namespaces/default/machinesets/web")).status)) await sleep(20);
      await sleep(500);
    };
    await apply(manifest("MachineClass", "small", { cpu: 2, memory: "4Gi" }), ...pools);
    await untilRunning(replicas, () => apply(set(replicas)));
    for (let extra = 0; extra < 20; extra++) {
      const machine = manifest("Machine", `extra-${extra}`, { class: "small" });
      await untilRunning(1, () => lab.call("POST", "namespaces/default/machines", machine));
    }
    const started = performance.now();
    await apply(set(replicas, "new"));
    await untilSet(({ revision, conditions }) => revision === 2 && conditions[0].status === "True");
    figures.rollout.push((performance.now() - started - 500) / 1000);
    await apply(set(replicas * 2.5, "new"));
    await untilSet(({ readyReplicas }) => readyReplicas === pools.length * 16 - 20);
    await sleep(2000);
    for (let extra = 0; extra < 20; extra++)
      figures.freed.push(await untilRunning(1, () => lab.call("DELETE", `namespaces/default/machines/extra-${extra}`)));
  });
}

report(`replacing every member of a set of ${replicas}`, figures.rollout, "s");
report(`a deletion in a full fleet with ${replicas * 0.9} waiting, to the next Running`, figures.freed, "ms");
