// The tarball of npm pack, unpacked outside the checkout. This is not an npm install, which would compile SQLite again:
// the dependencies that the package declares, and no others, are links to those of the checkout.
import { execFile, execFileSync } from "node:child_process";
import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { promisify } from "node:util";
import { globSync } from "tinyglobby";
import { beforeAll, expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { makeRepository } from "../support/git.js";
import { drover, scratch, startServer, until } from "../support/server.js";

const ROOT = path.join(import.meta.dirname, "../..");
const run = promisify(execFile);
const project = scratch();
const installed = path.join(project, "node_modules/drover");
const read = (file) => fs.readFileSync(path.join(installed, file), "utf8");
const filesIn = (cwd, pattern) => globSync(pattern, { cwd, dot: true }).sort();
let manifest;
let program;
let server;
let repository;

function link(...names) {
  for (const name of names) {
    const target = path.join(project, "node_modules", name);
    fs.mkdirSync(path.dirname(target), { recursive: true });
    fs.symlinkSync(fs.realpathSync(path.join(ROOT, "node_modules", name)), target);
  }
}

/** From a copy without scripts, since packing would build dist/ again under the other tests. */
async function pack() {
  const copy = scratch();
  const filter = (file) => !/^(node_modules|\.cache|\.demo|\.git)$/.test(path.relative(ROOT, file));
  fs.cpSync(ROOT, copy, { recursive: true, filter });
  const { scripts, ...rest } = JSON.parse(fs.readFileSync(path.join(copy, "package.json"), "utf8"));
  fs.writeFileSync(path.join(copy, "package.json"), JSON.stringify(rest));
  const { stdout } = await run("npm", ["pack", "--loglevel=error", "--cache", scratch()], { cwd: copy });
  return path.join(copy, stdout.trim());
}

beforeAll(async () => {
  fs.mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", await pack(), "--strip-components=1", "-C", installed]);
  manifest = JSON.parse(read("package.json"));
  program = path.join(installed, manifest.bin.drover);
  link(...Object.keys(manifest.dependencies));
  repository = makeRepository(scratch());
  server = await startServer({ program, args: ["--repo", repository.bare] });
  expect(await server.drover(["init", "simulated", repository.work])).toMatchObject({ code: 0, stderr: "" });
  repository.push();
  await until(async () => {
    const { items } = await server.client.list(Machine);
    return items.length > 0 && items.every(({ status }) => status.state === "Running");
  });
}, 120_000);

test("with the checkout's compiled SQLite, it runs a pushed fleet and reads what needs its late libraries", async () => {
  const { stdout } = await server.drover(["get", "machines"]);
  expect(stdout).toMatch(/db-1 +Running.*web-1 +Running/s);
  const key = path.join(scratch(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  // The tag needs yaml, the length a thread of tinypool, and the key sshpk.
  const input = `apiVersion: drover/v1
kind: KeyPair
metadata: { name: !!str me, annotations: { long: ${"x".repeat(70_000)} } }
spec: { publicKey: "${fs.readFileSync(`${key}.pub`, "utf8").trim()}" }`;
  expect(await server.drover(["apply", "--wait", "-f", "-"], { input })).toMatchObject({ code: 0 });
  expect(server.log.filter((line) => !/^\{"level":"(info|warn)"/.test(line))).toEqual([]);
});

test("it serves the dashboard with its files, and holds the schema of manifests", async () => {
  const page = await (await fetch(server.url)).text();
  const files = Array.from(page.matchAll(/"(ui\/files\/[^"]+)"/g), ([, file]) => file);
  expect(files.join()).toMatch(/app-\w+\.js/);
  for (const file of files) expect((await fetch(`${server.url}/${file}`)).status, file).toBe(200);
  expect(read("dist/THIRD-PARTY-NOTICES.txt")).toMatch(/^@fontsource.*^@xterm\/xterm .*^preact /ms);
  expect(JSON.parse(read(manifest.exports["./manifest.schema.json"]))).toEqual(
    JSON.parse((await server.drover(["schema"])).stdout),
  );
});

test("it installs a provider that starts", async () => {
  const mirror = scratch();
  expect(await drover(["provider", "install", "--mirror", mirror], { program })).toMatchObject({ code: 0 });
  const [plugin] = filesIn(mirror, "**/terraform-provider-*");
  await expect(run(path.join(mirror, plugin))).rejects.toMatchObject({
    stderr: expect.stringContaining("is a plugin"),
  });
});

test("it holds all that was built, every template and the licences, and no source", () => {
  const shipped = ["{bin,dist,docs,templates}/**", "!**/*.map", "LICENSE", "CHANGELOG.md"];
  expect(filesIn(installed, shipped)).toEqual(filesIn(ROOT, shipped));
  expect(filesIn(installed, "{src,sync,test,scripts}/**")).toEqual([]);
  const code = filesIn(installed, "dist/**/*.{js,cjs}").map(read).join("\n");
  const bundled = new Set(Array.from(code.matchAll(/^\/\/ .*node_modules\/((@[^/]+\/)?[^/]+)/gm), ([, name]) => name));
  const notices = read("dist/THIRD-PARTY-NOTICES.txt");
  expect(bundled).toContain("fastify");
  expect([...bundled].filter((name) => !notices.includes(`=\n${name} `))).toEqual([]);
  expect(notices).not.toContain("no licence text");
});

test("it depends on exactly the libraries that it loads, and on cdktf only as an option", () => {
  const loads = /(?:^(?:import|\}) .*?|\b(?:import|load|createRequire\d*\(import\.meta\.url\))\()"([\w@][^"]*)"[;)]/gm;
  const code = filesIn(installed, "dist/{,library/}*.js").map(read).join("\n");
  const loaded = Array.from(code.matchAll(loads), ([, name]) => name).filter((name) => !isBuiltin(name));
  expect([...new Set(loaded)].sort()).toEqual(Object.keys(manifest.dependencies));
  for (const peer of Object.keys(manifest.peerDependencies)) {
    expect(manifest.peerDependenciesMeta[peer]).toEqual({ optional: true });
  }
  expect(fs.readFileSync(path.join(ROOT, "package-lock.json"), "utf8")).not.toContain('"resolved"');
});

test("a strict TypeScript program compiles against drover/client, and runs", async () => {
  link("@types/node");
  fs.copyFileSync(path.join(import.meta.dirname, "consumer.ts"), path.join(project, "consumer.mts"));
  const options = "--strict --exactOptionalPropertyTypes --module nodenext --target es2023 --types node consumer.mts";
  const tsc = run(path.join(ROOT, "node_modules/.bin/tsc"), options.split(" "), { cwd: project });
  expect((await tsc.catch((error) => error)).stdout).toBe("");
  const { stdout } = await run(process.execPath, ["consumer.mjs"], { cwd: project, env: server.env });
  expect(JSON.parse(stdout)).toEqual({ large: "Invalid", bytes: 4 * 2 ** 30, states: ["Running"] });
});

test("drover/cdktf loads once its peers are there", async () => {
  link(...Object.keys(manifest.peerDependencies));
  const code = 'import { Machine } from "drover/cdktf"; console.log(Machine.tfResourceType)';
  const { stdout } = await run(process.execPath, ["--input-type=module", "--eval", code], { cwd: project });
  expect(stdout).toBe("drover_machine\n");
});
