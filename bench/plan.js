// The whole of `drover plan`, from start to exit, after an edit to one file of a large fleet.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { fleetFiles, machineYaml } from "./fleet.js";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({
  options: { machines: { type: "string", default: "10000" }, runs: { type: "string", default: "9" } },
});
const machines = Number(values.machines);

await withLab(async (lab) => {
  const files = fleetFiles({ machines, pools: machines / 10 });
  await lab.commit(files);
  await lab.timeUntil("machines", "status.state=Running", machines, () => lab.push());
  const file = path.join(lab.clone, "machines-0.yaml");
  writeFileSync(file, files["machines-0.yaml"].replace(machineYaml("machine-1"), machineYaml("extra")));
  const viewer = (await lab.drover("token", "create", "ci", "--role", "viewer")).stdout.trim();

  async function time(name, ...args) {
    const figures = [];
    for (let run = 0; run < Number(values.runs); run++) {
      const started = performance.now();
      const { code, stdout, stderr } = await lab.drover("plan", ...args).catch((error) => error);
      figures.push(performance.now() - started);
      if (code !== 2 || !/destroy Machine machine-1\n.*create Machine extra on pool/s.test(stdout))
        throw new Error(`the plan is wrong: ${stdout}${stderr}`);
    }
    report(
      `${machines} machines, one destroyed and one created, ${name}`,
      figures,
      "ms",
      machines === 10_000 ? 500 : undefined,
    );
  }
  await time("plan of the file", "-f", file);
  await time("plan of the checkout", "-f", lab.clone);
  await lab.commit({});
  lab.env.DROVER_TOKEN = viewer;
  await time("plan of the commit, as a viewer", "-f", lab.clone, "--ref", "HEAD");
});
