// Real QEMU guests behind a real agent, over TLS. Each step builds on the one before.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { userInfo } from "node:os";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { machine, machineClass, manifest, network, pool } from "../support/manifests.js";
import { drover, scratch, startServer, until } from "../support/server.js";

/** Port 7 hashes all that it is sent, and port 19 never stops talking. What is on the disk is written only by a clean shutdown. */
const USER_DATA = `#!/bin/sh
data=/dev/$(grep -lx data /sys/block/vd*/serial | cut -d/ -f4)
printf '#!/bin/sh\\nprintf clean >%s\\nsync\\npoweroff -f\\n' $data >/etc/acpi/PWRF/00000080
nc -ll -p 7 -e sha256sum &
nc -ll -p 19 -e cat /dev/zero &
echo "LAST-STOP=$(head -c 5 $data | tr -d '\\0')."
`;
const guest = (name, spec) =>
  machine(name, {
    image: "tiny",
    userData: USER_DATA,
    volumes: [{ name: "data", ephemeral: { size: "16Mi" } }],
    networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
    ...spec,
  });

const [serverData, agentData] = [scratch(), scratch()];
const pids = (data) =>
  guestProcesses(data)
    .map(({ pid }) => pid)
    .sort();
const says = (name, text) => until(async () => (await server.drover(["logs", name])).stdout.includes(text), 120_000);
let server;
let agent;

const serve = (listen) =>
  startServer({ data: serverData, args: ["--tls", "--listen", listen, "--images", tinyGuestFolder()] });
const join = () => startAgent({ server, name: "kvm-1", data: agentData, args: ["--images", tinyGuestFolder()] });

beforeAll(async () => {
  server = await serve("127.0.0.1:0");
  agent = await join();
  await server.client.apply([
    machineClass("small", { cpu: 1, memory: "128Mi" }),
    manifest("Image", "tiny", TINY_GUEST),
    network(),
    pool("near", { driver: "qemu" }),
    pool("far", { driver: "qemu", host: "kvm-1" }),
    guest("far", { pool: "far" }),
    guest("near", { pool: "near" }),
    guest("deaf", { pool: "far", shutdownTimeout: "2s", userData: "#!/bin/sh\nrm -r /etc/acpi/PWRF; echo DEAF" }),
  ]);
  await Promise.all([says("far", "LAST-STOP=."), says("near", "LAST-STOP=."), says("deaf", "DEAF")]);
});

afterAll(async () => {
  await Promise.all([agent?.kill(), server?.kill()]);
  for (const pid of [serverData, agentData].flatMap(pids)) process.kill(pid, "SIGKILL");
});

test("the console works through an agent, and again after it was left", async () => {
  for (const sum of [42, 43]) {
    const { stdout } = await server.drover(["console", "far"], { input: `echo $((${sum} + 100))\n` });
    expect(stdout).toContain(`${sum + 100}`);
  }
});

test("a guest's port takes megabytes through an agent, and answers after the sender has finished", async () => {
  const bytes = Buffer.alloc(8 * 2 ** 20, "drover");
  const answer = await buffer((await server.client.dial({ name: "far" }, 7)).end(bytes));
  expect(String(answer)).toContain(createHash("sha256").update(bytes).digest("hex"));
});

test("a stream that nobody reads holds up no order", async () => {
  const flood = await server.client.dial({ name: "far" }, 19);
  await until(() => flood.read(0) === null && flood.readableLength > 0);
  await server.client.apply([pool("idle", { host: "kvm-1" }), machine("idle", { pool: "idle" })]);
  expect(await server.drover(["wait", "vm/idle", "--timeout", "30s"])).toMatchObject({ code: 0 });
  flood.destroy();
});

test("ssh reaches a guest's port 22 through an agent", async () => {
  // The tiny guest has no sshd. It joins port 22 to port 2222, where this test attaches a real one.
  const relay = "nc -l -p 2222 -e nc -l -p 22 & echo RELAY-$((1 + 1))\n";
  await server.drover(["console", "far"], { input: relay });
  await says("far", "RELAY-2");
  const [identity, hostKey] = ["user", "host"].map((name) => path.join(scratch(), name));
  for (const file of [identity, hostKey]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  if (process.getuid() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
  const settings = ["-o", `AuthorizedKeysFile=${identity}.pub`, "-o", "StrictModes=no"];
  const socket = await server.client.dial({ name: "far" }, 2222);
  const sshd = spawn("/usr/sbin/sshd", ["-i", "-f", "/dev/null", "-h", hostKey, ...settings]);
  socket
    .on("error", () => {})
    .pipe(sshd.stdin)
    .on("error", () => {});
  sshd.stdout.pipe(socket);
  const login = ["ssh", `${userInfo().username}@far`, "-i", identity, "-o", "BatchMode=yes", "--", "echo hello"];
  const result = await server.drover(login).finally(() => sshd.kill());
  expect(result).toMatchObject({ code: 0, stdout: "hello\n" });
});

test("guests run on through a restart of their agent, and are not stopped behind its back", async () => {
  const before = pids(agentData);
  expect(await drover(["stop-guests", "--data", agentData])).toMatchObject({ code: 1 });
  await agent.stop();
  agent = await join();
  await says("far", "LAST-STOP=.");
  expect([pids(agentData), before.length]).toEqual([before, 2]);
});

test("at a host's shutdown each guest stops cleanly within its own timeout, and comes back afterwards", async () => {
  const { host } = new URL(server.url);
  await Promise.all([agent.stop(), server.stop()]);
  const stops = [agentData, serverData].map((data) => drover(["stop-guests", "--data", data], { timeout: 40_000 }));
  expect(await Promise.all(stops)).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect([...pids(agentData), ...pids(serverData)]).toEqual([]);
  server = await serve(host);
  agent = await join();
  await Promise.all([says("far", "LAST-STOP=clean."), says("near", "LAST-STOP=clean.")]);
});
