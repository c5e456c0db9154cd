// From `git push` to Running: a whole fleet in one commit, then one more machine at a time.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { fleetFiles, machineYaml } from "./fleet.js";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: { machines: { type: "string", default: "10000" }, runs: { type: "string", default: "5" } },
});
const machines = Number(values.machines);
const figures = { fleet: [], stall: [], single: [], memory: [] };

for (let run = 0; run < Number(values.runs); run++) {
  await withLab(async (lab) => {
    const untilRunning = (count) => lab.timeUntil("machines", "status.state=Running", count, () => lab.push());
    const files = fleetFiles({ machines, pools: machines / 10 });
    await lab.commit(files);
    const { result, stallMs } = await lab.withStallProbe(() => untilRunning(machines));
    figures.fleet.push(result / 1000);
    figures.stall.push(stallMs);
    figures.memory.push(lab.peakMiB());
    for (let extra = 0; extra < 5; extra++) {
      files["machines-0.yaml"] += `---\n${machineYaml(`extra-${extra}`)}`;
      await lab.commit({ "machines-0.yaml": files["machines-0.yaml"] });
      await sleep(300);
      figures.single.push(await untilRunning(1));
    }
    for (const kind of ["volumes", "networkinterfaces"]) {
      const ready = (await lab.call("GET", kind)).items.filter(({ status }) => status.conditions[0].status === "True");
      if (ready.length !== machines + 5) throw new Error(`only ${ready.length} ${kind} are ready`);
    }
  });
}

const target = (value) => (machines === 10_000 ? value : undefined);
report(`${machines} machines on ${machines / 10} simulated pools, push to Running`, figures.fleet, "s", target(6));
report("longest wait for /readyz meanwhile", figures.stall, "ms", target(250));
report("peak memory", figures.memory, "MiB");
report("one more machine, push to Running", figures.single, "ms", target(200));
