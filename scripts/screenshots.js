// Photographs the dashboard of a simulated fleet. Run `npm run build` first.
//   node scripts/screenshots.js           makes docs/dashboard.png
//   node scripts/screenshots.js FOLDER    makes every view there, empty, typical and failing, in light and dark
import { writeFileSync } from "node:fs";
import path from "node:path";
import { manifest } from "../bench/fleet.js";
import { withLab } from "../bench/lab.js";
import { launchBrowser } from "../test/support/browser.js";

const [folder] = process.argv.slice(2);
const WIDE = { width: 1360, height: 758 };
const NARROW = { width: 400, height: 800 };
const LISTS = ["", "Machine", "MachinePool", "drift", "commits", "events", "MachineSet"];
const PAGES = ["Machine/default/db-1", "MachinePool/rack-a1", "Source/default"];

const yamlOf = (...documents) => documents.map((each) => JSON.stringify(each, undefined, 2)).join("\n---\n");
const nic = { networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }] };
const set = (name, replicas, className) =>
  manifest("MachineSet", name, {
    replicas,
    template: { metadata: { labels: { app: name } }, spec: { class: className, ...nic } },
  });
const pool = (name, cpu, taints) =>
  manifest("MachinePool", name, { driver: "simulated", limits: { cpu, memory: `${cpu * 4}Gi` }, taints });
const database = (name) =>
  manifest("Machine", name, { class: "large", volumes: [{ name: "data", ephemeral: { size: "200Gi" } }], ...nic });

const COMMITS = {
  "Describe the racks": {
    "base.yaml": yamlOf(
      manifest("MachineClass", "small", { cpu: 2, memory: "4Gi" }),
      manifest("MachineClass", "large", { cpu: 8, memory: "32Gi" }),
      manifest("MachineClass", "gpu", { cpu: 16, memory: "64Gi", resources: { gpu: 1 } }),
      manifest("Network", "lan", { cidr: "10.1.0.0/16" }),
      ...["a1", "a2", "b1"].map((rack) => pool(`rack-${rack}`, 192)),
      ...["b2", "c1"].map((rack) => pool(`rack-${rack}`, 128)),
    ),
  },
  "Add the databases": { "db.yaml": yamlOf(...["db-0", "db-1", "db-2"].map(database)) },
  "Add web and CI": { "web.yaml": yamlOf(set("web", 140, "small")), "ci.yaml": yamlOf(set("ci", 24, "large")) },
  "Add rack c2, kept empty for now": {
    "c2.yaml": yamlOf(pool("rack-c2", 128, [{ key: "burn-in", effect: "NoSchedule" }])),
  },
};

async function push(lab, subject, files) {
  await lab.commit(files);
  await lab.git("commit", "--amend", "-m", subject);
  await lab.push();
  await lab.call("POST", "sources/default/sync");
}

async function makeTrouble(lab) {
  await push(lab, "Add a machine for training", {
    "ml.yaml": yamlOf(manifest("Machine", "train-1", { class: "gpu" })),
  });
  await lab.call("PATCH", "sources/default?force=true", { spec: { drift: "Report" } });
  await lab.call("PATCH", "namespaces/default/machines/db-1?force=true", { spec: { power: "Off" } });
  await push(lab, "Halve the CI runners", { "ci.yaml": yamlOf(set("ci", 12, "large")) });
}

async function visit(page, lab, view) {
  await page.goto(`${lab.url}/#/${view}`);
  await page.locator("main[aria-busy=false]").waitFor();
}

async function shoot(page, name) {
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: path.join(folder, `${name}-${colorScheme}.png`) });
  }
}

async function tour(page, lab, stage, views) {
  for (const view of folder ? views : []) {
    await visit(page, lab, view);
    await shoot(page, `${stage}-${view.replaceAll("/", "-") || "overview"}`);
  }
}

async function settle(page, lab, headline) {
  await visit(page, lab, "");
  await page.getByRole("heading", { name: headline }).waitFor();
  await page
    .getByText(/ changing$/)
    .first()
    .waitFor({ state: "detached" });
}

async function photograph(page, lab) {
  await page.goto(lab.url);
  if (folder) await shoot(page, "sign-in");
  await page.goto((await lab.drover("ui", "--no-open")).stdout.trim());
  await page.getByText("Live").waitFor();
  await tour(page, lab, "empty", [...LISTS, ...PAGES]);

  for (const [subject, files] of Object.entries(COMMITS)) await push(lab, subject, files);
  await settle(page, lab, "The fleet matches Git");
  await tour(page, lab, "typical", [...LISTS, ...PAGES]);

  await makeTrouble(lab);
  await settle(page, lab, "waits for approval");
  if (!folder) {
    // A temporary folder's name would make each picture differ.
    await page.getByText(lab.bare).evaluate((code) => code.replaceChildren("/srv/git/fleet.git"));
    return writeFileSync(path.join(import.meta.dirname, "../docs/dashboard.png"), await page.screenshot());
  }
  await tour(page, lab, "failing", ["", "Machine", "drift", "commits", "Machine/default/train-1", ...PAGES]);
  await page.getByRole("button", { name: "Approve…" }).click();
  await shoot(page, "failing-approval");
  await page.setViewportSize(NARROW);
  await tour(page, lab, "narrow", ["", "Machine", "drift", ...PAGES]);
  await page.setViewportSize(WIDE);

  await push(lab, "Misspell a field", { "ml.yaml": yamlOf(manifest("Machine", "train-1", { clas: "gpu" })) });
  await tour(page, lab, "refused", ["Source/default", ""]);
  await lab.stop();
  await page.getByRole("alert").waitFor();
  await shoot(page, "stale");
}

const browser = await launchBrowser();
try {
  await withLab(async (lab) => photograph(await browser.newPage({ viewport: WIDE }), lab));
} finally {
  await browser.close();
}
