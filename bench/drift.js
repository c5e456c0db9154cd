// Drift in a large fleet: forced edits to simulated machines, and real QEMU guests killed beside them.
// The alerts go to a fake receiver on loopback.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { startReceiver } from "../test/support/chat-receiver.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../test/support/guest.js";
import { fleetFiles } from "./fleet.js";
import { report, withLab } from "./lab.js";

const { values } = parseArgs({ options: { machines: { type: "string", default: "10000" } } });
const machines = Number(values.machines);
const GUESTS = ["guest-0", "guest-1"];
// A fourth death within a minute would be taken for a crash loop, and backed off.
const KILLS_OF_EACH = 3;
const EDITS = 15;

const figures = { heal: [], editAlert: [], restart: [], killAlert: [] };
const receiver = await startReceiver();
const object = (kind, name, spec) => JSON.stringify({ apiVersion: "drover/v1", kind, metadata: { name }, spec });

async function when(isTrue) {
  for (const deadline = performance.now() + 60_000; !isTrue(); await sleep(1))
    if (performance.now() > deadline) throw new Error(`still not true: ${isTrue}`);
  return performance.now();
}

async function alertAfter(started, name) {
  const alert = () => receiver.messages.find(({ at, text }) => at > started && text.includes(`Machine ${name}\n`));
  await when(alert);
  // The next alert would otherwise wait for the receiver's rate limit.
  await sleep(1000);
  return alert().at - started;
}

async function forceEdit(lab, name) {
  const route = `namespaces/default/machines/${name}`;
  let started;
  const edit = () => {
    started = performance.now();
    return lab.call("PATCH", `${route}?force=true`, { spec: { power: "Off" } });
  };
  figures.heal.push(await lab.timeUntil("machines", `metadata.name=${name},metadata.generation=3`, 1, edit));
  if ((await lab.call("GET", route)).spec.power !== undefined) throw new Error(`${name} was not healed`);
  figures.editAlert.push(await alertAfter(started, name));
}

async function killGuest(lab, name) {
  const children = () => fs.readFileSync(`/proc/${lab.pid}/task/${lab.pid}/children`, "utf8").split(" ");
  const commandOf = (pid) => fs.promises.readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
  const before = children();
  const { pid } = guestProcesses(lab.data).find((guest) => guest.name === name);
  const started = performance.now();
  process.kill(pid, "SIGKILL");
  for (let isBack = false; !isBack; ) {
    await when(() => children().some((child) => !before.includes(child)));
    isBack = (
      await Promise.all(
        children()
          .filter((child) => !before.includes(child))
          .map(commandOf),
      )
    ).some((command) => command.includes(name));
  }
  figures.restart.push(performance.now() - started);
  figures.killAlert.push(await alertAfter(started, name));
  // Lets it boot, which keeps a core busy.
  await sleep(6000);
}

await withLab(
  async (lab) => {
    const real = [
      object("MachinePool", "real", { driver: "qemu", taints: [{ key: "real", effect: "NoSchedule" }] }),
      object("MachineClass", "tiny", { cpu: 1, memory: "128Mi" }),
      object("Image", "tiny", TINY_GUEST),
      object("Alert", "ops", { format: "slack", url: receiver.urlFor("slack") }),
      ...GUESTS.map((name) =>
        object("Machine", name, { class: "tiny", image: "tiny", pool: "real", tolerations: [{ operator: "Exists" }] }),
      ),
    ];
    try {
      await lab.commit({ ...fleetFiles({ machines, pools: machines / 10 }), "real.yaml": real.join("\n---\n") });
      await lab.timeUntil("machines", "status.state=Running", machines + GUESTS.length, () => lab.push());
      await sleep(10_000);
      for (let edit = 0; edit < EDITS; edit++) await forceEdit(lab, `machine-${Math.floor((edit * machines) / EDITS)}`);
      for (let kill = 0; kill < KILLS_OF_EACH; kill++) for (const name of GUESTS) await killGuest(lab, name);
    } finally {
      // Or the server would start them again.
      await lab.call("POST", "sources/default/suspend");
      await sleep(3000);
      for (const { pid } of guestProcesses(lab.data)) process.kill(pid, "SIGKILL");
    }
  },
  ["--images", tinyGuestFolder()],
).finally(receiver.close);

console.log(`On a fleet of ${machines} simulated machines and ${GUESTS.length} QEMU guests:`);
report("forced edit sent, to healed and durable", figures.heal, "ms", 20);
report("forced edit sent, to alert received", figures.editAlert, "ms", 2000);
report("guest killed, to its new QEMU process", figures.restart, "ms", 100);
report("guest killed, to alert received", figures.killAlert, "ms", 2000);
