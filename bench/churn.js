// Steady churn through Git and the API, on a server and an agent: memory and disk must stay flat.
//   node bench/churn.js [--minutes 30]
// Events, the audit trail and the history of watches grow up to their bounds, so a burst fills them first.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { DROVER, report, shown, withLab } from "./lab.js";

const minutes = Number(parseArgs({ options: { minutes: { type: "string", default: "30" } } }).values.minutes);
const KEPT = { git: 200, api: 200 };
const PUSH_EVERY_MS = 3000;
const REPLACED_BY_PUSH = 5;
const API_EVERY_MS = 200;
/** How far a simulated driver's journal grows between two rewrites, which may be a quarter of an hour apart. */
const JOURNAL_SWING_MIB = 3;
const SAMPLES = 180;
const MACHINES = "namespaces/default/machines";

const object = (kind, name, spec, labels) => ({ apiVersion: "drover/v1", kind, metadata: { name, labels }, spec });
const spec = {
  class: "small",
  disposable: true,
  userData: "#cloud-config\n",
  volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
  networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
};
const documents = (items) => items.map((item) => `---\n${JSON.stringify(item)}\n`).join("");
const base = documents([
  object("MachineClass", "small", { cpu: 1, memory: "1Gi" }),
  object("Network", "lan", { cidr: "10.0.0.0/16" }),
  object("MachinePool", "near", { driver: "simulated", limits: { machines: 2000 } }),
  object("MachinePool", "far", { driver: "simulated", host: "far", limits: { machines: 2000 } }),
]);

/** No name is used twice, so whatever is kept by name and never dropped shows. */
class Churn {
  pushes = 0;
  made = 0;

  constructor(lab) {
    this.lab = lab;
  }

  async push() {
    const first = this.pushes++ * REPLACED_BY_PUSH;
    const machines = Array.from({ length: KEPT.git }, (_, index) => object("Machine", `git-${first + index}`, spec));
    await this.lab.commit({ "base.yaml": base, "machines.yaml": documents(machines) });
    await this.lab.push();
    const { status } = await this.lab.call("POST", "sources/default/sync");
    if (status.revision !== status.attemptedRevision) throw new Error(status.conditions[0].message);
  }

  async write() {
    const number = this.made++;
    await this.lab.call("POST", MACHINES, object("Machine", `api-${number}`, spec));
    await this.lab.call("PATCH", `${MACHINES}/api-${number}`, { metadata: { labels: { seen: "yes" } } });
    if (number >= KEPT.api) await this.lab.call("DELETE", `${MACHINES}/api-${number - KEPT.api}`);
  }

  /** Long names fill the pages of the audit trail in few requests. */
  async fill() {
    await this.push();
    const workers = (count, work) => Promise.all(Array.from({ length: count }, work));
    await workers(16, async () => {
      while (this.made < 4000) await this.write();
    });
    const name = "n".repeat(240);
    await this.lab.call("POST", "namespaces/default/volumes", object("Volume", name, { size: "1Gi" }));
    let patches = 0;
    await workers(16, async () => {
      while (patches++ < 30_000)
        await this.lab.call("PATCH", `namespaces/default/volumes/${name}`, {
          metadata: { labels: { n: `${patches}` } },
        });
    });
  }
}

async function every(intervalMs, until, act) {
  for (let next = performance.now(); next < until && performance.now() < until; next += intervalMs) {
    await sleep(Math.max(0, next - performance.now()));
    await act();
  }
}

const procFile = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
const residentMiB = (pid) => Number(/VmRSS:\s*(\d+)/.exec(procFile(pid, "status"))[1]) / 1024;
const cpuSeconds = (pid) =>
  procFile(pid, "stat")
    .split(" ")
    .slice(13, 17)
    .reduce((sum, ticks) => sum + ticks / 100, 0);
/** A file may go while du looks. */
const diskMiB = (folder) =>
  Number.parseInt(execFileSync("sh", ["-c", 'du -sk "$0" 2>/dev/null || true', folder]), 10) / 1024;

await withLab(async (lab) => {
  const agentData = path.join(lab.data, "../agent");
  const agent = spawn(process.execPath, [DROVER, "agent", "--name", "far", "--data", agentData], {
    env: lab.env,
    stdio: "ignore",
  });
  const exited = once(agent, "exit");
  try {
    const churn = new Churn(lab);
    await churn.fill();
    const watch = (await lab.open("GET", "machines?watch=1")).resume();
    const scrape = async () =>
      (await fetch(`${lab.url}/metrics`, { headers: { authorization: `Bearer ${lab.token}` } })).text();
    const gauges = {
      "server memory": () => residentMiB(lab.pid),
      "server heap": async () => Number(/^nodejs_heap_size_used_bytes (\d+)/m.exec(await scrape())[1]) / 2 ** 20,
      "agent memory": () => residentMiB(agent.pid),
      "server disk": () => diskMiB(lab.data),
      "agent disk": () => diskMiB(agentData),
    };
    const samples = [];
    const [cpuBefore, madeBefore] = [cpuSeconds(lab.pid) + cpuSeconds(agent.pid), churn.made];
    const until = performance.now() + minutes * 60_000;
    await Promise.all([
      every(PUSH_EVERY_MS, until, () => churn.push()),
      every(API_EVERY_MS, until, () => churn.write()),
      every((minutes * 60_000) / SAMPLES, until, async () => {
        samples.push(await Promise.all(Object.values(gauges).map((read) => read())));
      }),
    ]);
    watch.destroy();

    const cores = (cpuSeconds(lab.pid) + cpuSeconds(agent.pid) - cpuBefore) / (minutes * 60);
    const replaced = churn.made - madeBefore + churn.pushes * REPLACED_BY_PUSH;
    console.log(`${minutes} min: ${churn.pushes} pushes, ${replaced} machines replaced, ${cores.toFixed(2)} cores`);
    Object.keys(gauges).forEach((name, column) => {
      // Journals and the heap rise and fall, so peaks are compared: that of the last third with that before it.
      const sixths = [0, 1, 2, 3, 4, 5].map((sixth) =>
        Math.max(
          ...samples.slice((samples.length * sixth) / 6, (samples.length * (sixth + 1)) / 6).map((row) => row[column]),
        ),
      );
      console.log(`${name}, peak of each sixth: ${sixths.map(shown).join(", ")} MiB`);
      const [earlier, later] = [Math.max(...sixths.slice(1, 4)), Math.max(...sixths.slice(4))];
      // The peaks of the heap are mostly garbage, so it is shown and not judged.
      const allowed = Math.max(JOURNAL_SWING_MIB, Math.round(earlier / 10));
      report(`${name}, growth`, [later - earlier], "MiB", name === "server heap" ? undefined : allowed);
    });
  } finally {
    agent.kill();
    await exited;
  }
});
