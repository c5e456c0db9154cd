// Keeps a data folder of a release's format, with rows of every table, for later releases to open.
//   node test/faults/formats/make.js BUILT_CHECKOUT test/faults/formats/N.tar.gz
// It runs in a mount namespace with an empty /srv, so that no path of this computer is stored. Nothing in it dials out.
import { execFileSync, spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import sshpk from "sshpk";
import { makeRepository } from "../../support/git.js";

const [release, output] = process.argv.slice(2, 4).map((each) => path.resolve(each));
if (process.argv[4] !== "inside") {
  const inside = ["sh", "-c", 'mount -t tmpfs srv /srv && exec "$@" inside', "sh", process.execPath];
  execFileSync("unshare", ["-rm", ...inside, import.meta.filename, release, output], { stdio: "inherit" });
  process.exit();
}

const env = { PATH: process.env.PATH, HOME: "/srv/home" };
const program = path.join(release, "bin/drover.js");
const drover = (words, input) =>
  execFileSync(process.execPath, [program, ...words.split(" ")], { env, input, encoding: "utf8" }).trim();
const object = (kind, name, spec) => ({ apiVersion: "drover/v1", kind, metadata: { name }, spec });
const machine = (name, spec) => object("Machine", name, { class: "small", pool: "near", ...spec });
const apply = (items, flags = "--wait") =>
  drover(`apply -f - ${flags}`, items.map((item) => JSON.stringify(item)).join("\n---\n"));

async function start(words, readyAt) {
  const child = spawn(process.execPath, [program, ...words.split(" ")], { env });
  process.on("exit", () => child.kill());
  for await (const line of createInterface({ input: child.stderr })) {
    if (!line.includes(`"msg":"${readyAt}"`)) continue;
    return { url: JSON.parse(line).url, stop: () => child.kill() && once(child.stderr.resume(), "close") };
  }
  throw new Error(`drover ${words} did not start`);
}

const serve = "serve --data /srv/data --listen 127.0.0.1:0";
const base = [
  object("MachineClass", "small", { cpu: 1, memory: "1Gi" }),
  object("MachinePool", "near", { driver: "simulated", limits: { machines: 40 } }),
];

// A guest from before the store was lost stays as a stray.
const earlier = await start(serve, "serving");
apply([...base, machine("forgotten")]);
await earlier.stop();
rmSync("/srv/data/store.db");

const repository = makeRepository("/srv");
const { publicKey } = generateKeyPairSync("ed25519", { publicKeyEncoding: { type: "spki", format: "pem" } });
const attached = {
  image: "debian",
  keyPairs: ["ops"],
  volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
  networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
};
repository.push({
  "base.yaml": [
    ...base,
    object("Image", "debian", { disk: "debian.qcow2" }),
    object("Network", "lan", { cidr: "10.1.0.0/24" }),
    object("KeyPair", "ops", { publicKey: sshpk.parseKey(publicKey, "pem").toString("ssh") }),
    object("Volume", "pgdata", { size: "2Gi" }),
    object("Alert", "chat", { format: "slack", url: "https://chat.invalid/hunter2", namespaces: ["nowhere"] }),
    object("Alert", "waiting", { format: "json", urlFrom: { secret: "absent", key: "url" } }),
  ],
  "db.yaml": [machine("db", { userData: "hunter2", volumes: [{ name: "data", volume: "pgdata" }] })],
  "web.yaml": ["web-1", "web-2", "web-3"].map((name) => machine(name, attached)),
  "old.yaml": [machine("old", { ...attached, userData: "hunter2" })],
});
const following = `${serve} --repo ${repository.bare} --allow-local /srv`;
const server = await start(`${following} --pool-grace 1s`, "serving");
drover("sync");
drover("wait machines --all");
repository.push({ "old.yaml": null });
drover("sync");
drover("wait machine old --for delete");

const commitStatus = { forge: "gitea", secret: "absent", api: "https://git.invalid/api/v1", repository: "ops/fleet" };
const secret = { apiVersion: "drover/v1", kind: "Secret", metadata: { name: "db" }, stringData: { key: "hunter2" } };
const template = { spec: { class: "small", pool: "near", userData: "hunter2" } };
apply([secret, object("MachineSet", "worker", { replicas: 2, template })]);
// This source is refused, since what it declares has an owner.
apply([object("Source", "rival", { url: repository.bare, trusted: true, commitStatus })], "--timeout 1m");
drover("suspend machine web-1 --reason repairs");
apply([machine("web-1", { ...attached, power: "Off" })], "--force --wait");
const viewerToken = drover("token create reader --role viewer");

// A host that was fenced has yet to remove its copy of a machine.
const agent = await start(
  `agent --server ${server.url} --name far --data /srv/far --token ${drover("token create far")}`,
  "connected",
);
apply([object("MachinePool", "far", { driver: "simulated", host: "far" })]);
apply([machine("nomad", { pool: undefined, disposable: true })]);
await agent.stop();
drover("wait machine nomad --for state=Unknown");
drover("fence far");
drover("wait machine nomad");
drover("delete pool far --wait");

repository.push({ "db.yaml": [machine("db", { image: "debian" })] });
drover("wait source default --for condition=Ready=False");
await sleep(2000);
await server.stop();
// The record of a recovery lasts for some grace periods.
const last = await start(`${following} --restored`, "serving");
await sleep(1000);
await last.stop();

writeFileSync("/srv/facts.json", JSON.stringify({ madeAt: Date.now(), viewerToken }));
const leftOut = ["--exclude=hooks", "--owner=0", "--group=0", "--numeric-owner"];
execFileSync("tar", ["-czf", output, "-C", "/srv", ...leftOut, "data", "fleet.git", "facts.json"]);
console.log(`${output}: ${readFileSync(output).length} bytes`);
