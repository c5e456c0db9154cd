import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { drover, scratch, startServer } from "../support/server.js";

/** Root without its capabilities is bound by file modes like any user, and can still read this checkout. */
const UNPRIVILEGED = process.getuid() === 0 ? [pathOf("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] : [];
const AS_ROOT = [pathOf("unshare"), "--map-root-user", "--mount"];

function pathOf(program) {
  return execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();
}

function pathWith(...programs) {
  const folder = scratch();
  for (const program of programs) fs.symlinkSync(pathOf(program), path.join(folder, program));
  return folder;
}

async function doctor(args, { env, within } = {}) {
  const options = { env: { PATH: process.env.PATH, HOME: scratch(), ...env }, within };
  const { code, stdout } = await drover(["doctor", "-o", "json", ...args], options);
  const { ok, checks } = JSON.parse(stdout);
  expect(code).toBe(ok ? 0 : 1);
  return { ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

const failed = (remedy, required = true) => ({ ok: false, required, remedy: expect.stringContaining(remedy) });

test("as root it finds the programs and the capability, and changes nothing", async () => {
  const HOME = scratch();
  const found = await doctor([], { env: { HOME }, within: AS_ROOT });
  for (const name of ["node", "sqlite", "git", "data", "qemu", "iproute2", "net-admin"]) {
    expect(found[name], name).toMatchObject({ ok: true });
  }
  expect(found.server).toBeUndefined();
  expect(fs.readdirSync(HOME)).toEqual([]);
});

test("it names each missing program with its package, and tells required from optional", async () => {
  const { code, stdout } = await drover(["doctor"], { env: { PATH: pathWith(), HOME: scratch() } });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^FAILED +git +git is not on the PATH\n.*following a repository.\n.*apt-get install git$/m);
  expect(stdout).toMatch(/^FAILED +qemu .*\n.*\n.*apt-get install qemu-system-x86 qemu-utils/m);
  expect(stdout).toMatch(/^optional +iproute2 .*\n.*\n.*apt-get install iproute2$/m);
  expect(stdout).toMatch(/^optional +kvm /m);
});

test("simulated pools need only git, and what is optional fails nothing", async () => {
  const found = await doctor(["--driver", "simulated"], { env: { PATH: pathWith("git") } });
  expect(found).toMatchObject({ ok: true, ssh: failed("openssh-client", false) });
  expect(found.qemu).toBeUndefined();
});

test("without privileges it finds the capability missing, and files that cannot be written or are open to all", async () => {
  const data = scratch();
  fs.writeFileSync(path.join(data, "store.db"), "", { mode: 0o400 });
  fs.writeFileSync(path.join(data, "store.key"), "");
  fs.chmodSync(path.join(data, "store.key"), 0o644);
  expect(await doctor(["--data", data], { within: UNPRIVILEGED })).toMatchObject({
    ok: false,
    data: { ...failed("chown"), message: expect.stringContaining("store.db") },
    secrets: { ...failed("chmod 600", false), message: expect.stringContaining("store.key") },
    "net-admin": failed("AmbientCapabilities", false),
  });
});

test("it refuses a data folder that cannot be made, or is a file", async () => {
  const closed = path.join(scratch(), "closed");
  fs.mkdirSync(closed, { mode: 0o500 });
  const at = (data) => doctor(["--driver", "simulated", "--data", data], { within: UNPRIVILEGED });
  expect((await at(path.join(closed, "a/b"))).data).toMatchObject(failed("mkdir -p"));
  expect((await at(import.meta.filename)).data).toMatchObject(failed("--data"));
});

test("it finds a full disk and a missing /dev/net/tun", async () => {
  const data = scratch();
  const script = `mount -t tmpfs -o size=64k none "$0" && head -c 64k /dev/zero >"$0/full"
    [ ! -e /dev/net ] || mount -t tmpfs none /dev/net; exec "$@"`;
  const found = await doctor(["--data", data], { within: [...AS_ROOT, "sh", "-c", script, data] });
  expect(found).toMatchObject({ ok: false, disk: failed("make room"), tun: failed("modprobe tun", false) });
});

test("it tells a server that is ready from a wrong token and from one that is gone", async () => {
  const server = await startServer();
  const agentToken = (await server.drover(["token", "create", "kvm-1"])).stdout;
  const using = async (env) => (await doctor(["--driver", "simulated"], { env: { ...server.env, ...env } })).server;
  expect(await using({ DROVER_SERVER: "", DROVER_TOKEN: "" })).toMatchObject({ ok: true, required: false });
  expect(await using({ DROVER_TOKEN: agentToken })).toMatchObject({ ok: true, required: true });
  expect(await using({ DROVER_TOKEN: "wrong" })).toMatchObject(failed("drover token create"));
  await server.stop();
  expect(await using({})).toMatchObject({
    ...failed("DROVER_SERVER"),
    message: expect.stringContaining("cannot reach"),
  });
});
