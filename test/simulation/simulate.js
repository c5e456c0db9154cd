// Runs seeds of the simulation. See docs/guarantees.md.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import path from "node:path";
import { program } from "commander";
import { bundle } from "./bundle.js";
import { PLANTED_BUGS } from "./planted-bugs.js";

program
  .name("npm run simulate --")
  .argument("<seeds...>", "seeds and ranges of them, such as 7 or 0-9999")
  .option("--trace", "print all that happens")
  .option("--plant <bug>", "plant this bug of planted-bugs.js, and stop once its promise has caught it")
  .option("--json", "print the outcome of each seed as JSON, and nothing else")
  .parse();
const options = program.opts();

function seedsIn(range) {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
  if (!(Number(first) <= Number(last))) program.error(`${range} is no seed or range of seeds`);
  return Array.from({ length: last - first + 1 }, (_, index) => Number(first) + index);
}

async function load(bug) {
  // The bundle has to lie where it finds package.json and node_modules.
  const cache = path.join(import.meta.dirname, "../../.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(path.join(cache, "simulation-"));
  try {
    await bundle(path.join(folder, "run.mjs"), bug);
    return await import(path.join(folder, "run.mjs"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function summarize(outcomes, cpuMs) {
  const totals = {};
  for (const [what, times] of outcomes.flatMap(({ counts }) => Object.entries(counts))) {
    totals[what] ??= { times: 0, seeds: 0 };
    totals[what].times += times;
    totals[what].seeds++;
  }
  console.table(Object.fromEntries(Object.entries(totals).sort(([one], [other]) => one.localeCompare(other))));
  const failed = outcomes.filter(({ violation }) => violation).map(({ seed }) => seed);
  const steps = outcomes.reduce((sum, outcome) => sum + outcome.steps, 0);
  console.log(`${outcomes.length} seeds, ${steps} steps, ${Math.round(cpuMs / outcomes.length)} ms of CPU a seed`);
  console.log(failed.length > 0 ? `${failed.length} failed: ${failed.join(" ")}` : "no promise was broken");
}

const seeds = program.args.flatMap(seedsIn);
const bug = PLANTED_BUGS.find(({ name }) => name === options.plant);
if (options.plant && !bug) program.error(`the bugs are ${PLANTED_BUGS.map(({ name }) => name).join(", ")}`);
const { runSeed } = await load(bug);
const outcomes = [];
for (const seed of seeds) {
  const outcome = await runSeed(seed, options.trace ? console.log : undefined);
  const { violation, traceHash } = outcome;
  outcomes.push(outcome);
  if (!violation) continue;
  process.exitCode = 1;
  if (!options.json)
    console.log(`seed ${seed} (trace ${traceHash.slice(0, 8)}): ${violation.promise}: ${violation.message}`);
  if (violation.promise === bug?.promise) break;
}
const { user, system } = process.cpuUsage();
if (options.json) console.log(JSON.stringify(outcomes));
else summarize(outcomes, (user + system) / 1000);
