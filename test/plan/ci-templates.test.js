import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { machine, machineClass, pool } from "../support/manifests.js";
import { startFleet } from "../support/plans.js";
import { DROVER, scratch } from "../support/server.js";

let fleet;
let env;

beforeAll(async () => {
  fleet = await startFleet({ "base.yaml": [machineClass(), pool()] });
  const { stdout } = await fleet.server.drover(["token", "create", "ci", "--role", "viewer"]);
  env = { ...fleet.server.env, DROVER_TOKEN: stdout.trim(), RUNNER_TEMP: scratch() };
  mkdirSync(path.join(env.RUNNER_TEMP, "drover"));
  symlinkSync(path.dirname(DROVER), path.join(env.RUNNER_TEMP, "drover/bin"));
}, 30_000);

test.each([
  ["ci-github", ".github/workflows/drover-plan.yaml"],
  ["ci-gitea", ".gitea/workflows/drover-plan.yaml"],
  ["ci-gitlab", "drover-plan.gitlab-ci.yml"],
])(
  "the plan step of %s passes on differences and fails on a refusal, with a viewer's token",
  async (template, file) => {
    await fleet.server.drover(["init", template, fleet.work]);
    const [step] = /node \S+drover\.js"? plan .*/.exec(readFileSync(path.join(fleet.work, file), "utf8"));
    const script = step.replace("/tmp/", "$RUNNER_TEMP/").replace(">plan.md", '>"$RUNNER_TEMP/plan.md"');
    const passesWith = (machines) => {
      fleet.commit({ "web.yaml": machines });
      return new Promise((resolve) =>
        execFile("sh", ["-ec", script], { cwd: fleet.work, env }, (error) => resolve(!error)),
      );
    };
    const comment = () => readFileSync(path.join(env.RUNNER_TEMP, "plan.md"), "utf8");
    expect(await passesWith([machine()])).toBe(true);
    expect(comment()).toContain("+ create Machine web-1 on pool rack-1");
    expect(await passesWith([machine(), machine()])).toBe(false);
    expect(comment()).toMatch(/It would be refused.*web.yaml:4:1/s);
  },
);
