// One MachineSet through the API: to Running, one more machine beside it, a rollout, and a full fleet with a queue.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: { machines: { type: "string", default: "10000" }, runs: { type: "string", default: "3" } },
});
const replicas = Number(values.machines);
const object = (kind, name, spec) => ({ apiVersion: "drover/v1", kind, metadata: { name }, spec });
const set = (count, userData) =>
  object("MachineSet", "web", { replicas: count, template: { spec: { class: "small", userData } } });
const pools = Array.from({ length: replicas / 10 }, (_, index) =>
  object("MachinePool", `pool-${index}`, { driver: "simulated", limits: { cpu: 32 } }),
);
const figures = { start: [], stall: [], memory: [], single: [], rollout: [], freed: [] };

for (let run = 0; run < Number(values.runs); run++) {
  await withLab(async (lab) => {
    const apply = (...items) => lab.call("POST", "apply", { items });
    const untilRunning = (count, action) => lab.timeUntil("machines", "status.state=Running", count, action);
    const untilSet = async (holds) => {
      while (!holds((await lab.call("GET", "namespaces/default/machinesets/web")).status)) await sleep(20);
      await sleep(500);
    };
    await apply(object("MachineClass", "small", { cpu: 2, memory: "4Gi" }), ...pools);
    await sleep(500);
    const { result, stallMs } = await lab.withStallProbe(() => untilRunning(replicas, () => apply(set(replicas))));
    figures.start.push(result / 1000);
    figures.stall.push(stallMs);
    figures.memory.push(lab.peakMiB());
    await sleep(500);
    for (let extra = 0; extra < 20; extra++) {
      const machine = object("Machine", `extra-${extra}`, { class: "small" });
      figures.single.push(await untilRunning(1, () => lab.call("POST", "namespaces/default/machines", machine)));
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

const target = (value) => (replicas === 10_000 ? value : undefined);
report(`a set of ${replicas} on ${pools.length} simulated pools, to Running`, figures.start, "s", target(1.15));
report("longest wait for /readyz meanwhile", figures.stall, "ms", target(250));
report("peak memory", figures.memory, "MiB", target(320));
report("one more machine, POST to Running", figures.single, "ms");
report("replacing every member", figures.rollout, "s");
report(`a deletion in a full fleet with ${replicas * 0.9} waiting, to the next Running`, figures.freed, "ms");
