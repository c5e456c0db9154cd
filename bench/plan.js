// The whole of `drover plan`, from start to exit: of one edit to a large fleet, and of changes to all of it.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { BASE_YAML, fleetFiles, machineYaml } from "./fleet.js";
import { MACHINES, millisecondsOf, note, POOLS, runScenarios, timed, untilQuiet, untilRunning } from "./scenarios.js";

const files = fleetFiles({ machines: MACHINES, pools: POOLS });

async function expectPlan(lab, pattern, ...args) {
  const { code, stdout, stderr } = await lab.drover("plan", ...args).catch((error) => error);
  if (code !== 2 || !pattern.test(stdout)) throw new Error(`the plan is wrong: ${stdout.slice(-2000)}${stderr}`);
}

async function pushFleet(lab) {
  await untilRunning(lab, MACHINES, () => lab.push());
  await untilQuiet(lab);
}

async function edit(lab) {
  await lab.commit(files);
  await pushFleet(lab);
  const file = path.join(lab.clone, "machines-0.yaml");
  writeFileSync(file, files["machines-0.yaml"].replace(machineYaml("machine-1"), machineYaml("extra")));
  const viewer = (await lab.drover("token", "create", "ci", "--role", "viewer")).stdout.trim();

  async function time(name, ...args) {
    const plan = () => expectPlan(lab, /destroy Machine machine-1\n.*create Machine extra on pool/s, ...args);
    for (let repeat = 0; repeat < 3; repeat++)
      note(`${MACHINES} machines, one destroyed and one created, ${name}`, await millisecondsOf(plan), "ms", 500);
  }
  await time("plan of the file", "-f", file);
  await time("plan of the checkout", "-f", lab.clone);
  await lab.commit({});
  lab.env.DROVER_TOKEN = viewer;
  await time("plan of the commit, as a viewer", "-f", lab.clone, "--ref", "HEAD");
}

async function whole(lab) {
  const time = (name, pattern) =>
    timed(lab, `a plan that ${name} ${MACHINES} machines with attachments`, () =>
      expectPlan(lab, pattern, "-f", lab.clone),
    );
  await lab.commit(files);
  await time("creates", /create Machine machine-1 on pool/);
  await pushFleet(lab);
  await lab.commit({ "base.yaml": BASE_YAML.replace("4Gi", "8Gi") });
  await time("resizes", /restart Machine machine-1\b/);
  await lab.git("rm", "machines-*");
  await time("destroys", /destroy Machine machine-1\b/);
}

await runScenarios({ edit, whole });
