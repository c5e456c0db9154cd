// Real server and agent processes over real TLS. Their pools are simulated.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { Transport } from "../../src/client/transport.ts";
import { Machine, MachinePool } from "../../src/resources/registry.ts";
import { HOSTS_PATH } from "../../src/resources/wire.ts";
import { createToken, startAgent } from "../support/agent.js";
import { machine, machineClass, pool } from "../support/manifests.js";
import { drover, scratch, startServer, until } from "../support/server.js";

const stateOf = async ({ client }, name) => (await client.get(Machine, { name })).status.state;
const reaches = (server, name, state) => until(async () => (await stateOf(server, name)) === state);
const fallsSilent = ({ client }, name) =>
  until(async () => (await client.get(MachinePool, { name })).status.conditions[0].status === "Unknown");
const logged = ({ log }, words) => until(() => log.some((line) => line.includes(words)));

async function hostWithMachine(server, name) {
  const agent = await startAgent({ server, name });
  await server.client.apply([machineClass(), pool(name, { host: name }), machine(name, { pool: name })]);
  await reaches(server, name, "Running");
  return agent;
}

let server;
beforeAll(async () => {
  server = await startServer({ args: ["--tls", "--pool-grace", "3s"] });
}, 30_000);

test("an agent joins with a token alone, runs its pool's machines and serves their logs until it is revoked", async () => {
  const agent = await hostWithMachine(server, "kvm-1");
  expect((await server.drover(["logs", "kvm-1"])).stdout).toContain("kvm-1 is simulated");
  await expect(server.client.console({ name: "kvm-1" })).rejects.toThrow("no guest to connect to");
  expect((await server.drover(["get", "hosts"])).stdout).toMatch(/kvm-1 +Ready +kvm-1 +1/);
  expect(await server.drover(["fence", "kvm-1"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("may be running"),
  });

  const listed = (await server.drover(["token", "list", "-o", "json"])).stdout;
  const files = readdirSync(server.data).filter((name) => name.startsWith("store.db"));
  const stored = files.map((name) => readFileSync(path.join(server.data, name), "latin1")).join("");
  expect(listed + stored + server.log + agent.log).not.toContain(agent.token.split(".")[0]);
  await server.drover(["token", "revoke", JSON.parse(listed).items[0].name]);
  await logged(agent, "a valid token is needed");
  await fallsSilent(server, "kvm-1");
  await agent.stop();
});

test("an agent with wrong flags exits and says what is wrong", async () => {
  const token = await createToken(server, "kvm-2");
  const [secret] = token.split(".");
  const cases = [
    [{ "--name": "kvm-3" }, "good only for the agent of host kvm-2"],
    [{ "--name": "KVM 2" }, "--name must be lower-case"],
    [{ "--token": `x${token}` }, "does not know this token"],
    [{ "--token": `${secret}.sha256-AAAA` }, "not the one that the token was made for"],
    [{ "--token": secret }, "or pass --ca"],
    [{ "--server": server.url.replace("https://127.0.0.1", "http://0.0.0.0") }, "must start with https://"],
    [{ "--data": server.data }, "a drover agent or server is using"],
  ];
  for (const [flags, message] of cases) {
    const all = { "--server": server.url, "--name": "kvm-2", "--token": token, "--data": scratch(), ...flags };
    const env = { ...process.env, XDG_STATE_HOME: scratch() };
    const result = await drover(["agent", ...Object.entries(all).flat()], { env, timeout: 10_000 });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  }
});

test("an agent takes the admin token from a file, and a certificate from --ca", async () => {
  const file = path.join(scratch(), "token");
  writeFileSync(file, `\uFEFF${server.token}\r\n`);
  const args = ["--token-file", file, "--ca", path.join(server.data, "tls.crt")];
  const agent = await startAgent({ server, name: "kvm-4", token: "", args });
  expect((await server.drover(["get", "host", "kvm-4"])).stdout).toMatch(/kvm-4 +Ready/);
  expect(await agent.stop()).toBe(0);
});

test("a client with no certificate at hand trusts the server by its token", async () => {
  const DROVER_TOKEN = await createToken(server, "ci", "--role", "viewer");
  const env = { ...server.env, XDG_STATE_HOME: scratch(), DROVER_TOKEN };
  expect(await drover(["get", "pools"], { env })).toMatchObject({ code: 0 });
});

test("a message that the server cannot read ends that connection and nothing else", async () => {
  const transport = new Transport({ server: server.url, token: await createToken(server, "odd") });
  const hello = { type: "hello", run: "r", claim: { identity: "i", seen: 0 }, hello: { drivers: [{ name: 7 }] } };
  for (const [line, answer] of [
    [JSON.stringify(hello), "hello.drivers.0.name"],
    ['{"type":"beat"}', "starts with one hello"],
    ["null", "cannot read a message"],
    ["not JSON", /^$/],
  ]) {
    const socket = await transport.upgrade(`${HOSTS_PATH}/odd/link`);
    socket.write(`${line}\n`);
    expect(await text(socket)).toMatch(answer);
  }
  expect(await server.drover(["get", "host", "odd"])).toMatchObject({ stderr: expect.stringContaining("no host odd") });
});

test("a copy of a data folder gets no work until the host is fenced, and a folder keeps its name", async () => {
  const first = await hostWithMachine(server, "kvm-5");
  const [data, { token }] = [scratch(), first];
  cpSync(first.data, data, { recursive: true });
  const copy = await startAgent({ server, name: "kvm-5", data, token, wait: false });
  await logged(copy, "another agent is connected");
  await first.kill();
  await logged(copy, "run drover fence kvm-5");
  await expect(startAgent({ server, name: "kvm-6", data: first.data })).rejects.toThrow("data folder of host kvm-5");
  await fallsSilent(server, "kvm-5");
  expect((await server.drover(["fence", "kvm-5"])).code).toBe(0);
  await logged(copy, '"connected"');
  await copy.stop();
});

test("an agent notices a frozen server, and a frozen host is fenced by the operator's command", async () => {
  const program = path.join(scratch(), "power off; $(x)");
  writeFileSync(program, '#!/bin/sh\necho "$@" >> "$0.log"\n', { mode: 0o755 });
  const own = await startServer({ args: ["--pool-grace", "1s", "--fence-command", program] });
  const agent = await hostWithMachine(own, "kvm-7");
  own.process.kill("SIGSTOP");
  await logged(agent, "the server does not answer").finally(() => own.process.kill("SIGCONT"));
  agent.process.kill("SIGSTOP");
  const ready = async () => (await own.client.get(MachinePool, { name: "kvm-7" })).status.conditions[0];
  await until(async () => (await ready()).reason === "HostFenced");
  expect(readFileSync(`${program}.log`, "utf8")).toBe("kvm-7\n");
  agent.process.kill("SIGCONT");
  await until(async () => (await ready()).status === "True");
  await reaches(own, "kvm-7", "Running");
});
