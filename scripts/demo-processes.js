// Guests outlive their server by design, so the demo ends them itself, even those of a run that was killed.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Empty if the process has ended. */
export function argumentsOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  } catch {
    return [];
  }
}

function processesWhere(matches) {
  const pids = existsSync("/proc") ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : [];
  return pids.filter((pid) => matches(argumentsOf(pid))).map(Number);
}

function serversOf(dataFolder) {
  return processesWhere((args) => args[2] === "serve" && args[3] === "--data" && args[4] === dataFolder);
}

export function guestsOf(dataFolder) {
  const isOurs = (arg) => arg.startsWith(`${dataFolder}/`) || arg.includes(`=${dataFolder}/`);
  return processesWhere(
    ([program = "", ...args]) => path.basename(program).startsWith("qemu-system") && args.some(isOurs),
  );
}

/** The server goes first, since it would start the guests again. */
export async function endProcessesOf(dataFolder) {
  for (const find of [serversOf, guestsOf]) {
    for (let pids = find(dataFolder); pids.length > 0; pids = find(dataFolder)) {
      try {
        for (const pid of pids) process.kill(pid, "SIGKILL");
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
      await sleep(50);
    }
  }
}
