// Whole commands, from start to exit: on a small input against an empty Node process, and on a large one.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { fleetFiles, machineYaml } from "./fleet.js";
import { MACHINES, millisecondsOf, note, POOLS, runScenarios, timed, untilRunning } from "./scenarios.js";

const MOST_ADDED_MS = 100;
const REPEATS = 3;

/** `plan` and `drift` exit with 2 when they find differences. */
async function run(lab, command) {
  await lab.drover(...command.replaceAll("DIR", lab.clone).split(" ")).catch((error) => {
    if (error.code !== 2) throw error;
  });
}

const smallCommands = (round) => [
  "--help",
  `init simulated DIR/../new-${round}`,
  "validate -f DIR",
  "get machines",
  "get pools",
  "get all",
  "get machine machine-1 -o json",
  "get machine machine-1 -o yaml",
  "describe machine machine-1",
  "events",
  "wait machine machine-1",
  "logs machine-1",
  "plan -f DIR",
  "apply -f DIR/.extra.yaml --wait",
  "delete machine extra --wait",
  "sync",
  "history",
  "drift",
  "drain pool-0 --dry-run",
  "token list",
];

async function small(lab) {
  const files = fleetFiles({ machines: 5, pools: 2 });
  await lab.commit({ ...files, ".extra.yaml": machineYaml("extra"), ".droverignore": ".extra.yaml\n" });
  await untilRunning(lab, 5, () => lab.push());
  for (let round = 0; round < REPEATS; round++) {
    for (const command of smallCommands(round)) {
      const empty = await millisecondsOf(() => promisify(execFile)(process.execPath, ["-e", ""]));
      const whole = await millisecondsOf(() => run(lab, command));
      note(
        `drover ${command.replace(/\.\.\/new-\d+/, "new")}, beyond an empty Node`,
        whole - empty,
        "ms",
        MOST_ADDED_MS,
      );
    }
  }
}

const LARGE_COMMANDS = [
  "validate -f DIR",
  "plan --no-source -f DIR",
  "apply -f DIR --wait",
  "apply -f DIR",
  "get machines",
  "get pools",
  "get machines -o json",
  "get machines -o yaml",
  "get machines -o ansible",
  "describe machines",
  "describe machine machine-1",
  "events",
  "events machine machine-1",
  "wait machine machine-1 machine-2",
  "delete machines --all --wait",
];

async function large(lab) {
  await lab.commit(fleetFiles({ machines: MACHINES, pools: POOLS }));
  for (const command of LARGE_COMMANDS)
    await timed(lab, `${MACHINES} machines with attachments, drover ${command}`, () => run(lab, command));
}

await runScenarios({ small, large });
