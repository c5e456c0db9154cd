// Placement through a real server where it is hardest: thousands of selectors, spread rules, and full fleets with queues.
import { forAll } from "./compare/load.js";
import { manifest } from "./fleet.js";
import {
  apply,
  MACHINES,
  MACHINES_ROUTE,
  machine,
  note,
  POOLS,
  pool,
  populate,
  runScenarios,
  SMALL,
  timed,
  times,
  untilQuiet,
  untilRunning,
} from "./scenarios.js";

const SINGLES = 20;
const SELECTORS = POOLS * 5;

/** Each pool has five labels that no other has. */
function pools(spec) {
  const own = (index) => times(5, (slot) => [`slot-${slot}`, `pool-${index}`]);
  return times(POOLS, (index) =>
    pool(`pool-${index}`, spec, { ...Object.fromEntries(own(index)), zone: `z${index % 3}`, rack: `r${index % 100}` }),
  );
}

const SPECS = {
  alike: () => ({}),
  [`with ${SELECTORS} selectors`]: (index) => ({
    poolSelector: { [`slot-${Math.floor(index / POOLS) % 5}`]: `pool-${index % POOLS}` },
  }),
  [`in ${MACHINES / 5} spread groups`]: (index) => ({
    spread: { label: "rack", group: `group-${index % (MACHINES / 5)}`, mode: "Hard" },
  }),
  [`with ${SELECTORS} tolerations`]: (index) => ({
    tolerations: [{ key: `key-${index % SELECTORS}`, operator: "Exists" }],
  }),
};

const placing = (title, specOf) => async (lab) => {
  await apply(lab, [SMALL, ...pools()]);
  const machines = times(MACHINES, (index) => machine(`machine-${index}`, specOf(index)));
  await timed(lab, `${MACHINES} machines ${title} on ${POOLS} pools, to Running`, () =>
    untilRunning(lab, MACHINES, () => apply(lab, machines)),
  );
};

const queueing = (title, specOf) => async (lab) => {
  const limits = { cpu: 20 };
  await populate(lab, [...pools({ limits }), ...times(MACHINES, (index) => machine(`machine-${index}`))]);
  const waiters = times(MACHINES, (index) => machine(`waiter-${index}`, specOf(index)));
  const remove = (index) => lab.call("DELETE", `${MACHINES_ROUTE}/machine-${index}`);
  await timed(lab, `a full fleet of ${MACHINES}, and as many more ${title}, until all say why they wait`, () =>
    lab.timeUntil("machines", "status.conditions.0.reason=Unschedulable", MACHINES, () => apply(lab, waiters)),
  );
  for (let index = 0; index < SINGLES; index++)
    note("a deletion, to the next Running", await untilRunning(lab, 1, () => remove(index)), "ms");
  await untilQuiet(lab);
  await timed(lab, "a new pool, to 5 more Running", () =>
    untilRunning(lab, 5, () =>
      apply(lab, [{ ...pools({ limits })[0], metadata: { ...pools()[0].metadata, name: "new" } }]),
    ),
  );
  await timed(lab, "a new class, which changes nothing", () =>
    apply(lab, [manifest("MachineClass", "other", SMALL.spec)]),
  );
  const many = times(MACHINES / 10, (index) => SINGLES + index);
  await timed(lab, `${many.length} deletions, 64 at a time, to nine tenths as many Running`, () =>
    untilRunning(lab, many.length * 0.9, () => forAll(many, remove)),
  );
};

const [alike, selectors, spread, tolerations] = Object.entries(SPECS);

await runScenarios({
  selectors: placing(...selectors),
  spread: placing(...spread),
  tolerations: placing(...tolerations),
  queue: queueing(...alike),
  "queue-selectors": queueing(...selectors),
  "queue-spread": queueing(...spread),
  "queue-tolerations": queueing(...tolerations),
});
