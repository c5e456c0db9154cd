// What upkeep costs a running server: a backup, a scrape and a new key.   node bench/backup.js [MACHINES]
import { statSync } from "node:fs";
import path from "node:path";
import { fleetFiles } from "./fleet.js";
import { report, withLab } from "./lab.js";

const machines = Number(process.argv[2] ?? 10_000);

await withLab(async (lab) => {
  await lab.commit(fleetFiles({ machines, pools: machines / 10 }));
  await lab.timeUntil("machines", "status.state=Running", machines, () => lab.push());
  const [file, restored] = ["backup", "restored"].map((name) => path.join(lab.data, "..", name));
  async function time(name, work, longestStallMs) {
    const started = performance.now();
    const { stallMs } = await lab.withStallProbe(work);
    report(name, [performance.now() - started], "ms");
    if (longestStallMs) report(`${name}, longest stall`, [stallMs], "ms", longestStallMs);
  }
  const scrape = async () =>
    (await fetch(`${lab.url}/metrics`, { headers: { authorization: `Bearer ${lab.token}` } })).text();
  await time(`backup of ${machines} machines`, () => lab.drover("backup", file), 100);
  report("backup, size", [statSync(file).size / 2 ** 20], "MiB");
  await time("restore", () => lab.drover("backup", "restore", file, "--data", restored));
  await time("first scrape", scrape);
  await time("later scrape", scrape);
  await time("key rotation", () => lab.drover("key", "rotate"), 100);
});
