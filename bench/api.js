// A fleet made through the API, a request for each machine, then listed and deleted the same way.
import pMap from "p-map";
import { report, withLab } from "./lab.js";

const MACHINES = 10_000;
const RUNS = 3;
const ROUTE = "namespaces/default/machines";
const manifest = (kind, name, spec) => ({ apiVersion: "drover/v1", kind, metadata: { name }, spec });
const names = Array.from({ length: MACHINES }, (_, index) => `machine-${index}`);
const forAll = (call) => pMap(names, call, { concurrency: 64 });
const figures = { create: [], list: [], remove: [], memory: [] };

async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

for (let run = 0; run < RUNS; run++) {
  await withLab(async (lab) => {
    const limits = { cpu: 64, memory: "256Gi" };
    const pools = names
      .slice(0, MACHINES / 10)
      .map((_, index) => manifest("MachinePool", `pool-${index}`, { driver: "simulated", limits }));
    await lab.call("POST", "apply", {
      items: [manifest("MachineClass", "small", { cpu: 2, memory: "4Gi" }), ...pools],
    });
    const create = () => forAll((name) => lab.call("POST", ROUTE, manifest("Machine", name, { class: "small" })));
    figures.create.push((await lab.timeUntil("machines", "status.state=Running", MACHINES, create)) / 1000);
    figures.memory.push(lab.peakMiB());
    figures.list.push(await seconds(() => lab.drover("get", "machines")));
    figures.remove.push(
      await seconds(async () => {
        await forAll((name) => lab.call("DELETE", `${ROUTE}/${name}`));
        await lab.drover("wait", "machines", "--all", "--for", "delete");
      }),
    );
  });
}

report(`${MACHINES} machines, a POST for each, 64 at a time, to Running`, figures.create, "s");
report("peak memory", figures.memory, "MiB");
report("drover get machines", figures.list, "s");
report("a DELETE for each, until all are gone", figures.remove, "s");
