// Steps that the benchmarks of Git share.
import { setTimeout as sleep } from "node:timers/promises";
import { machineYaml } from "./fleet.js";

export const untilRunning = (lab, count, action) => lab.timeUntil("machines", "status.state=Running", count, action);

/** Sends the commits ahead, and returns the action that moves the branch, so that git's transfer is not timed. */
export async function stage(lab) {
  await lab.git("push", lab.bare, "main:refs/staged/main");
  return () => lab.git("--git-dir", lab.bare, "update-ref", "refs/heads/main", "refs/staged/main");
}

/** Stages a commit that adds a machine to one of `files`. */
export async function commitOneMore(lab, files, name, machine) {
  files[name] += `---\n${machineYaml(machine)}`;
  await lab.commit({ [name]: files[name] });
  const moveBranch = await stage(lab);
  await sleep(300);
  return moveBranch;
}

/** Milliseconds from the ref update to Running, for each of some commits that add a machine to one of `files`. */
export async function timeSingleCommits(lab, files, name, count = 9) {
  const times = [];
  for (let extra = 0; extra < count; extra++)
    times.push(await untilRunning(lab, 1, await commitOneMore(lab, files, name, `extra-${extra}`)));
  return times;
}
