// A fleet on several real `drover agent` processes, which reach the server over loopback. Their pools are simulated.
import { cpuSecondsOf } from "./compare/processes.js";
import { manifest } from "./fleet.js";
import {
  apply,
  MACHINES,
  MACHINES_ROUTE,
  machine,
  note,
  POOLS,
  pool,
  runScenarios,
  SMALL,
  timed,
  times,
  untilQuiet,
  untilRunning,
} from "./scenarios.js";

const HOSTS = times(4, (index) => `host-${index}`);

async function agents(lab) {
  const pools = times(POOLS, (index) => pool(`pool-${index}`, { host: HOSTS[index % HOSTS.length] }));
  const untilReady = (action) => lab.timeUntil("machinepools", "status.conditions.0.status=True", POOLS, action);
  let pids;
  await apply(lab, [SMALL, ...pools]);
  await untilReady(() => {
    pids = HOSTS.map((host) => lab.startAgent(host));
  });
  await untilQuiet(lab);
  const agentsCpu = () => pids.reduce((sum, pid) => sum + cpuSecondsOf(pid) * 1000, 0);
  const cpuBefore = agentsCpu();
  const set = manifest("MachineSet", "web", { replicas: MACHINES, template: { spec: { class: "small" } } });
  await timed(lab, `a set of ${MACHINES} on ${HOSTS.length} agents, to Running`, () =>
    untilRunning(lab, MACHINES, () => apply(lab, [set])),
  );
  note("  agents' CPU", agentsCpu() - cpuBefore, "ms");
  for (let index = 0; index < 20; index++) {
    const create = () => lab.call("POST", MACHINES_ROUTE, machine(`extra-${index}`));
    note("one more machine, POST to Running", await untilRunning(lab, 1, create), "ms");
  }
  await lab.stopAgents();
  const later = HOSTS.map((_, index) => machine(`later-${index}`, { pool: `pool-${index}` }));
  await apply(lab, later);
  await timed(lab, "the agents started again, to a new machine Running on each", () =>
    untilRunning(lab, HOSTS.length, () => HOSTS.map((host) => lab.startAgent(host))),
  );
  await timed(lab, "the set deleted", () =>
    lab.timeUntil("machines", "", MACHINES, () => lab.call("DELETE", "namespaces/default/machinesets/web"), "DELETED"),
  );
}

await runScenarios({ agents });
