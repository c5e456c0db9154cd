// The real ssh, sshd and a real terminal, with a fake API in the place of server and guest.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import { userInfo } from "node:os";
import path from "node:path";
import { expect, test } from "vitest";
import { against, drover, start, startDrover } from "../cli/drover.js";
import { fakeServer, listOf, storedMachine } from "../client/fake-server.js";
import { DROVER, scratch } from "../support/server.js";

const UPGRADED = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: drover-stream\r\n\r\n";

const folder = scratch();

function newKey(name) {
  const file = path.join(folder, name);
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
  return file;
}

async function fakeGuest(answer, serve) {
  const fake = await fakeServer(answer);
  fake.server.on("upgrade", (request, socket) => {
    socket.on("error", () => socket.destroy()).on("end", () => socket.end());
    socket.write(UPGRADED);
    serve(socket, request.url);
  });
  return fake;
}

function onTerminal(line, fake) {
  const env = { NODE: process.execPath, DROVER, SHELL: "/bin/sh", CI: undefined, TERM: "xterm" };
  return start("script", ["-qec", `exec "$NODE" "$DROVER" ${line}`, "/dev/null"], against(fake, env));
}

const shows = (running, text) => expect.poll(() => running.stdout, { timeout: 20_000 }).toContain(text);

test("ssh logs in, returns the command's status, and pins the host key to the machine's uid", async () => {
  // Debian's sshd wants this folder when it runs as root, and only its service would make it.
  if (process.getuid() === 0) fs.mkdirSync("/run/sshd", { recursive: true });
  const identity = newKey("user");
  const guest = { uid: "first", hostKey: newKey("host-1") };
  const dialled = [];
  const fake = await fakeGuest(
    () => storedMachine("web-1", { uid: guest.uid }),
    (socket, url) => {
      dialled.push(url);
      const settings = [`AuthorizedKeysFile=${identity}.pub`, "StrictModes=no"].flatMap((each) => ["-o", each]);
      const sshd = spawn("/usr/sbin/sshd", ["-i", "-f", "/dev/null", "-h", guest.hostKey, ...settings]);
      socket.pipe(sshd.stdin).on("error", () => socket.destroy());
      sshd.stdout.pipe(socket);
    },
  );
  const state = path.join(folder, `it's "100%h" $(true)`);
  const login = ["ssh", `${userInfo().username}@web-1`, "-i", identity, "-o", "BatchMode=yes"];
  const ssh = (...command) => drover([...login, "--", ...command], against(fake, { XDG_STATE_HOME: state }));

  expect(await ssh("echo", "-n", "hello;", "exit", "3")).toMatchObject({ code: 3, stdout: "hello" });
  expect(dialled).toEqual(["/apis/drover/v1/namespaces/default/machines/web-1/ports/22"]);
  expect(fs.readFileSync(path.join(state, "drover/known_hosts"), "utf8")).toContain("ssh-ed25519");

  guest.hostKey = newKey("host-2");
  expect(await ssh("true")).toMatchObject({ code: 255, stderr: expect.stringContaining("HAS CHANGED") });
  guest.uid = "second";
  expect(await ssh("true")).toMatchObject({ code: 0 });
});

test("on a terminal, the console passes every key at once, Ctrl-C too, until Ctrl-]", async () => {
  let typed = "";
  const fake = await fakeGuest(
    () => {},
    (socket) => socket.on("data", (bytes) => (typed += bytes)).write("login: "),
  );
  const running = onTerminal("console web-1", fake);
  await shows(running, "login: ");
  running.child.stdin.write("ab\u0003");
  await expect.poll(() => typed, { timeout: 20_000 }).toBe("ab\u0003");
  running.child.stdin.write("\u001d");
  expect(await running.ended).toMatchObject({ code: 0, stdout: expect.stringContaining("Left the console") });
  expect(typed).toBe("ab\u0003");
});

test("a piped console prints the guest's answer, then leaves", async () => {
  const fake = await fakeGuest(
    () => {},
    (socket) => socket.on("data", (bytes) => setTimeout(() => socket.write(`you said ${bytes}`), 200)),
  );
  const { child, ended } = startDrover(["console", "vm/web-1"], against(fake));
  child.stdin.end("hello\n");
  expect(await ended).toEqual({ code: 0, stdout: "you said hello\n", stderr: "" });
});

test("logs loses its escape sequences on a terminal, and keeps them in a pipe", async () => {
  const serial = "\u001b[2Jbooting\u001b[6n\r\n";
  const fake = await fakeServer((_url, response) => void response.end(serial));
  expect((await onTerminal("logs web-1", fake).ended).stdout).toBe("booting\r\n");
  expect((await drover(["logs", "web-1"], against(fake))).stdout).toBe(serial);
});

test.each([
  ["y\n", 0, ["/apis/drover/v1/sources/default/approve"]],
  ["\n", 1, []],
  ["\u0004", 1, []],
])("on a terminal, approve asks first: %j", async (answer, code, approvals) => {
  const posted = [];
  const hold = { revision: "abcdef", reasons: ["too much"], effects: [], effectCount: 0, digest: "d" };
  const source = (status) => ({ kind: "Source", metadata: { name: "default" }, spec: {}, status });
  const fake = await fakeServer((url, _response, { method }) => {
    if (method === "GET") return listOf([source({ hold, conditions: [] })]);
    posted.push(url.pathname);
    return source({ conditions: [{ type: "Ready", status: "True" }] });
  });
  const running = onTerminal("approve", fake);
  await shows(running, "Approve?");
  running.child.stdin.write(answer);
  expect([(await running.ended).code, posted]).toEqual([code, approvals]);
});

test("Ctrl-C ends a wait as a failure, and brings the cursor back", async () => {
  const fake = await fakeServer((url, response) =>
    url.searchParams.has("watch") ? response.flushHeaders() : listOf([]),
  );
  const running = onTerminal("wait vm web-1", fake);
  await shows(running, "Waiting for Machine web-1: does not exist yet");
  running.child.stdin.write("\u0003");
  const { code, stdout } = await running.ended;
  expect([code, stdout.lastIndexOf("\u001b[?25h") > stdout.lastIndexOf("\u001b[?25l")]).toEqual([130, true]);
});
