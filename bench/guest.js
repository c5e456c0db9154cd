// From a push to a real QEMU guest's first output, against QEMU alone with the very same command line.
// The guest's own time varies by more than drover adds, so the time until QEMU's process exists is given too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../test/support/guest.js";
import { manifest } from "./fleet.js";
import { MACHINES_ROUTE, machine, millisecondsOf, note, runScenarios, untilQuiet } from "./scenarios.js";

const MOST_ADDED_MS = 300;
const GUESTS = 3;

async function until(look) {
  for (const deadline = performance.now() + 60_000; performance.now() < deadline; await sleep(2)) {
    const found = look();
    if (found) return found;
  }
  throw new Error(`still not true: ${look}`);
}

const untilOutput = (folder) => until(() => fs.statSync(path.join(folder, "console.log")).size > 0);

/** The folder of the one guest that has a process. */
function folderOfGuest(lab) {
  const vms = path.join(lab.data, "qemu/vms");
  const folders = fs.existsSync(vms) ? fs.readdirSync(vms).map((name) => path.join(vms, name)) : [];
  return folders.find((folder) => fs.existsSync(path.join(folder, "qemu.pid")));
}

async function timeAlone([program, ...args], folder) {
  fs.truncateSync(path.join(folder, "console.log"));
  let qemu;
  const elapsed = await millisecondsOf(() => {
    qemu = spawn(program, args, { cwd: folder, detached: true, stdio: "ignore" });
    return untilOutput(folder);
  });
  qemu.kill();
  await once(qemu, "exit");
  return elapsed;
}

async function timeGuest(lab, name, files) {
  await lab.commit({
    ...files,
    [`${name}.json`]: JSON.stringify(machine(name, { image: "tiny", shutdownTimeout: "0s" })),
  });
  await untilQuiet(lab);
  const started = performance.now();
  const [folder] = await Promise.all([until(() => folderOfGuest(lab)), lab.push()]);
  const launched = performance.now() - started;
  await untilOutput(folder);
  const whole = performance.now() - started;
  const [{ args }] = guestProcesses(lab.data);
  await lab.timeUntil("machines", `metadata.name=${name},status.state=Stopped`, 1, () =>
    lab.call("PATCH", `${MACHINES_ROUTE}/${name}?adopt=true`, { spec: { power: "Off" } }),
  );
  const alone = await timeAlone(args.slice(0, -1), folder);
  const which = files ? "the first guest, with its pool and image" : "a further guest";
  note(`${which}, push to first output`, whole, "ms");
  note(`${which}\n  QEMU alone`, alone, "ms");
  note(`${which}\n  added by drover`, whole - alone, "ms", MOST_ADDED_MS);
  note(`${which}\n  push to QEMU's pid file`, launched, "ms");
  await lab.git("rm", `${name}.json`);
}

async function guests(lab) {
  const base = [
    manifest("MachinePool", "real", { driver: "qemu" }),
    manifest("MachineClass", "small", { cpu: 1, memory: "128Mi" }),
    // Without `quiet` the kernel speaks at once, so less of the time is the guest's.
    manifest("Image", "tiny", { ...TINY_GUEST, cmdline: "console=ttyS0 earlyprintk=serial panic=-1" }),
  ];
  const files = { "base.yaml": base.map((object) => JSON.stringify(object)).join("\n---\n") };
  try {
    for (let index = 0; index <= GUESTS; index++)
      await timeGuest(lab, `guest-${index}`, index === 0 ? files : undefined);
  } finally {
    await lab.stop();
    for (const { pid } of guestProcesses(lab.data)) process.kill(pid, "SIGKILL");
  }
}

await runScenarios({ guests }, ["--images", tinyGuestFolder()]);
