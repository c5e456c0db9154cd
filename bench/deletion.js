// Mass deletion through the API, until every machine is gone.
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
  SMALL,
  timed,
  times,
  untilQuiet,
  untilRunning,
} from "./scenarios.js";

const base = [manifest("Network", "lan", { cidr: "10.0.0.0/12" }), ...times(POOLS, (index) => pool(`pool-${index}`))];
const ATTACHMENTS = {
  volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
  networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
};

const untilGone = (lab, action) => lab.timeUntil("machines", "", MACHINES, action, "DELETED");

const oneByOne = (title, spec) => async (lab) => {
  const names = times(MACHINES, (index) => `machine-${index}`);
  await populate(lab, [...base, ...names.map((name) => machine(name, spec))]);
  await timed(lab, `a DELETE for each of ${MACHINES} machines ${title}, 64 at a time`, () =>
    untilGone(lab, () => forAll(names, (name) => lab.call("DELETE", `${MACHINES_ROUTE}/${name}`))),
  );
  await timed(lab, `then for each of ${POOLS} pools`, () =>
    forAll(times(POOLS, Number), (index) => lab.call("DELETE", `machinepools/pool-${index}`)),
  );
};

async function set(lab) {
  const spec = { replicas: MACHINES, template: { spec: { class: "small", ...ATTACHMENTS } } };
  await untilRunning(lab, MACHINES, () => apply(lab, [SMALL, ...base, manifest("MachineSet", "web", spec)]));
  await untilQuiet(lab);
  await timed(lab, `a DELETE of a set of ${MACHINES} with attachments`, () =>
    untilGone(lab, () => lab.call("DELETE", "namespaces/default/machinesets/web")),
  );
}

await runScenarios({
  bare: oneByOne("without attachments"),
  trash: oneByOne("whose disks go to the trash", ATTACHMENTS),
  set,
});
