// The built plugin as a process: its handshake, its TLS and its end.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import tls from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { newIdentity } from "../../provider/plugin/certificate.ts";
import { MAGIC_COOKIE } from "../../provider/plugin/serve.ts";
import { packageFile } from "../../src/runtime/package-file.ts";

const PLUGIN = packageFile("dist/provider.cjs");

async function start(program, args, variables) {
  const child = spawn(program, args, { env: { TF_PLUGIN_MAGIC_COOKIE: MAGIC_COOKIE, ...variables } });
  onTestFinished(() => child.kill("SIGKILL"));
  const [line] = await once(createInterface({ input: child.stdout }), "line");
  return { child, line, socket: line.split("|")[3] };
}

test("run by hand, it says what it is", () => {
  const { status, stderr } = spawnSync(process.execPath, [PLUGIN], { env: {}, encoding: "utf8" });
  expect([status, stderr]).toEqual([1, expect.stringContaining("drover provider install")]);
});

test("it announces its certificate, and admits no client without Terraform's", async () => {
  const { certificatePem } = newIdentity(Date.now());
  const { line, socket } = await start(process.execPath, [PLUGIN], { PLUGIN_CLIENT_CERT: String(certificatePem) });
  expect(line).toMatch(/^1\|6\|unix\|[^|]+\|grpc\|[A-Za-z0-9+/]+$/);
  const ca = `-----BEGIN CERTIFICATE-----\n${Buffer.from(line.split("|")[5], "base64").toString("base64")}\n-----END CERTIFICATE-----\n`;
  const stranger = newIdentity(Date.now());
  for (const identity of [{}, { key: stranger.keyPem, cert: stranger.certificatePem }]) {
    const client = tls.connect({ path: socket, servername: "localhost", ca, ALPNProtocols: ["h2"], ...identity });
    await once(client, "secureConnect");
    // An HTTP/2 server speaks first, so a client that was admitted would get data.
    const outcome = await new Promise((resolve) =>
      client
        .on("data", () => resolve("admitted"))
        .on("error", () => {})
        .on("close", () => resolve("refused")),
    );
    expect(outcome).toBe("refused");
  }
});

test("it exits and removes its socket when its parent is killed", async () => {
  const { child, socket } = await start("/bin/sh", ["-c", '"$0" "$1" & wait', process.execPath, PLUGIN]);
  expect(existsSync(socket)).toBe(true);
  child.kill("SIGKILL");
  await once(child.stdout, "close");
  expect(existsSync(socket)).toBe(false);
});
