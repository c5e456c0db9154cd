// Evictions in a large fleet: one pool, a tenth of the pools at once, and other work beside drains that cannot finish.
import { forAll } from "./compare/load.js";
import { manifest } from "./fleet.js";
import {
  apply,
  MACHINES,
  MACHINES_ROUTE,
  machine,
  POOLS,
  pool,
  populate,
  runScenarios,
  timed,
  times,
  untilRunning,
} from "./scenarios.js";

const DRAINED = "status.conditions.1.type=Drained,status.conditions.1.status=True";

const fleet = (poolSpec, specOf) => [
  ...times(POOLS, (index) => pool(`pool-${index}`, poolSpec, { name: `pool-${index}` })),
  ...times(MACHINES, (index) => machine(`machine-${index}`, specOf?.(index))),
];

const drain = (lab, indexes) => forAll(indexes, (index) => lab.call("POST", `machinepools/pool-${index}/drain`, {}));

async function drains(lab) {
  await populate(lab, fleet());
  const untilDrained = (indexes) => lab.timeUntil("machinepools", DRAINED, indexes.length, () => drain(lab, indexes));
  await timed(lab, `one of ${POOLS} pools drained of its 10 machines`, () => untilDrained([POOLS - 1]));
  await timed(lab, `${POOLS / 10} pools drained at once`, () => untilDrained(times(POOLS / 10, Number)));
  const tainted = times(POOLS / 10, (index) =>
    pool(`pool-${POOLS / 2 + index}`, { taints: [{ key: "old", effect: "NoExecute" }] }),
  );
  await timed(lab, `${tainted.length} pools emptied by a taint`, () =>
    lab.timeUntil("machinepools", "status.resources.machines=0", tainted.length, () => apply(lab, tainted)),
  );
}

/** Every machine selects the pool that it is on, so none can leave. */
async function stuck(lab) {
  await populate(
    lab,
    fleet({}, (index) => ({ poolSelector: { name: `pool-${index % POOLS}` } })),
  );
  const count = MACHINES / 10;
  await timed(lab, `${POOLS / 10} drains whose machines have nowhere to go`, () =>
    drain(lab, times(POOLS / 10, Number)),
  );
  const set = manifest("MachineSet", "web", { replicas: count, template: { spec: { class: "small" } } });
  await timed(lab, `beside them, a set of ${count} to Running`, () =>
    untilRunning(lab, count, () => apply(lab, [set])),
  );
  await timed(lab, "beside them, 100 deletions, one after another", async () => {
    for (let index = 1; index <= 100; index++) await lab.call("DELETE", `${MACHINES_ROUTE}/machine-${POOLS - index}`);
  });
}

await runScenarios({ drains, stuck });
