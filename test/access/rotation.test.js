// Tokens that end, and tokens and certificates that are replaced while the server and an agent run on.

import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { ServerCertificate } from "../../src/cli/serve/certificate.ts";
import { Client } from "../../src/client/client.ts";
import { HostsClient } from "../../src/client/hosts.ts";
import { MachineClass } from "../../src/resources/registry.ts";
import { splitToken } from "../../src/resources/token.ts";
import { accessClient } from "../support/access.js";
import { startAgent } from "../support/agent.js";
import { silentLog } from "../support/log.js";
import { machineClass } from "../support/manifests.js";
import { scratch, startServer, until } from "../support/server.js";
import { FakeClock, seededRandom } from "../support/simulation.js";

let server;
let access;
beforeAll(async () => {
  server = await startServer({ args: ["--tls"] });
  access = accessClient({ ...server, ca: readFileSync(inData("tls.crt"), "utf8") });
  await server.client.apply([machineClass()]);
});

const inData = (name) => path.join(server.data, name);
const clientOf = (token, ca) => new Client({ server: server.url, token, ca });
const tokenFor = async (name, role, fields) => (await access.createToken({ name, role, ...fields })).token;
const works = async (token, ca) => (await clientOf(token, ca).list(MachineClass)).items.length === 1;
const openssl = (folder, words) => execFileSync("openssl", words.split(" "), { cwd: folder, stdio: "pipe" });

/** `ended` resolves when the server cuts the watch. */
async function watchOf(token) {
  const watch = clientOf(token).watch(MachineClass);
  await watch.next();
  return { ended: expect(watch.next()).rejects.toThrow() };
}

async function certificateOf({ url }) {
  const socket = tls.connect({ host: "127.0.0.1", port: new URL(url).port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  return certificate;
}

test("revoking a token ends its watches, and no file holds its secret", async () => {
  const token = await tokenFor("leaver", "editor");
  const { ended } = await watchOf(token);
  for (const name of readdirSync(server.data).filter((each) => each.startsWith("store.db")))
    expect(readFileSync(inData(name), "latin1")).not.toContain(splitToken(token).secret);
  expect((await server.drover(["token", "revoke", "leaver"])).code).toBe(0);
  await ended;
  await expect(works(token)).rejects.toMatchObject({ reason: "Unauthorized" });
});

test("a token that expires loses its watch, is told why, and is renewed by a rotation", async () => {
  const token = await tokenFor("brief", "viewer", { expiresIn: "2s" });
  await (await watchOf(token)).ended;
  await expect(works(token)).rejects.toThrow("token brief expired at");
  expect((await server.drover(["token", "list"])).stdout).toMatch(/brief +viewer +expired/);
  expect(await works((await access.rotateToken("brief", {})).token)).toBe(true);
  await expect(works(token)).rejects.toMatchObject({ reason: "Unauthorized" });
});

test("both secrets of a rotated token work for the overlap, and then only the new one", async () => {
  const flags = ["--role", "editor", "-n", "a,b", "-n", "c", "--expires-in", "90d"];
  const old = (await server.drover(["token", "create", "ci", ...flags])).stdout.trim();
  const { ended } = await watchOf(old);
  const { token } = await access.rotateToken("ci", { overlap: "2s" });
  expect([await works(old), await works(token)]).toEqual([true, true]);
  await ended;
  await expect(works(old)).rejects.toThrow("has been rotated");
  expect(await works(token)).toBe(true);
  const listed = (await access.tokens()).items.find(({ name }) => name === "ci");
  expect(listed).toMatchObject({ role: "editor", namespaces: ["a", "b", "c"], expiresIn: "90d" });
  expect(JSON.stringify(listed)).not.toMatch(/hash/i);
});

test.each([
  [{ name: "Bad Name" }, "must be lower-case"],
  [{ name: "ci" }, "there is a token named ci"],
  [{ name: "admin.token" }, "is that of the token in the data folder"],
  [{ host: "z" }, "no other token has one"],
  [{ role: "admin", namespaces: ["a"] }, "only a viewer's or an editor's"],
  [{ namespaces: [] }, "namespaces"],
  [{ expiresIn: "90" }, "must be a duration from 1s to 10y"],
])("a token with %j is refused", async (fields, message) => {
  await expect(access.createToken({ name: "z", role: "viewer", ...fields })).rejects.toThrow(message);
});

test("an agent takes up the new token in its file, without a restart or a silent moment", async () => {
  const file = path.join(scratch(), "token");
  writeFileSync(file, await tokenFor("kvm", "agent", { host: "kvm" }));
  const agent = await startAgent({ server, name: "kvm", token: "", args: ["--token-file", file] });
  writeFileSync(file, (await access.rotateToken("kvm", { overlap: "0s" })).token);
  await until(() => agent.log.filter((line) => line.includes('"msg":"connected"')).length === 2);
  const hosts = new HostsClient({ server: server.url, token: await tokenFor("looker", "viewer") });
  expect((await hosts.hosts()).items).toContainEqual(expect.objectContaining({ name: "kvm", state: "Ready" }));
});

test("a renewed certificate, and then a new key that tokens were told of, break no pinned client", async () => {
  const ca = readFileSync(inData("tls.crt"), "utf8");
  const early = await tokenFor("early", "viewer");
  const watch = clientOf(early).watch(MachineClass);
  await watch.next();
  const renew = async () => {
    const { serialNumber } = await certificateOf(server);
    rmSync(inData("tls.crt"));
    await until(async () => (await certificateOf(server)).serialNumber !== serialNumber);
  };
  await renew();
  expect([await works(early), await works(server.token, ca)]).toEqual([true, true]);

  openssl(server.data, "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out tls.next.key");
  const late = await tokenFor("late", "admin");
  renameSync(inData("tls.next.key"), inData("tls.key"));
  await renew();
  await clientOf(late).patch(MachineClass, { name: "small" }, { metadata: { labels: { seen: "yes" } } });
  expect((await watch.next()).value.type).toBe("MODIFIED");
  await expect(works(early)).rejects.toThrow("is not the one that the token was made for");
  await expect(works(server.token, ca)).rejects.toThrow("is not the one that was given to trust");
});

test("admin.token is rotated in place, and its old secret outlasts a restart until it is revoked", async () => {
  const unaided = { env: { ...server.env, DROVER_SERVER: "", DROVER_TOKEN: "" } };
  const old = server.token;
  const { stdout } = await server.drover(["token", "rotate", "admin.token"], unaided);
  expect(readFileSync(inData("admin.token"), "utf8").trim()).toBe(splitToken(stdout.trim()).secret);
  expect([statSync(inData("admin.token")).mode & 0o777, await works(stdout.trim())]).toEqual([0o600, true]);
  await server.stop();
  server = await startServer({ args: ["--tls"], data: server.data });
  const ca = readFileSync(inData("tls.crt"), "utf8");
  expect([server.token === old, await works(old, ca)]).toEqual([false, true]);
  await accessClient({ ...server, ca }).revokeToken("admin.token");
  await expect(works(old, ca)).rejects.toMatchObject({ reason: "Unauthorized" });
  expect(await works(server.token, ca)).toBe(true);
});

test("the operator's own certificate is replaced while serving, and a broken one is passed over", async () => {
  const folder = scratch();
  const newKey = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90";
  openssl(folder, `${newKey} -subj /CN=authority -keyout ca.key -out ca.crt`);
  const leaf = "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  for (const name of ["first", "second"])
    openssl(folder, `${newKey} ${leaf} -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`);
  const [cert, key] = ["first.crt", "first.key"].map((name) => path.join(folder, name));
  const own = await startServer({ args: ["--tls-cert", cert, "--tls-key", key] });
  const ca = readFileSync(path.join(folder, "ca.crt"), "utf8");

  copyFileSync(path.join(folder, "second.crt"), cert);
  await until(() => own.log.some((line) => line.includes("keeping the certificate that is in use")));
  expect((await certificateOf(own)).subject).toBe("CN=first");
  copyFileSync(path.join(folder, "second.key"), key);
  await until(async () => (await certificateOf(own)).subject === "CN=second");
  const { token } = await accessClient({ ...own, ca }).createToken({ name: "ci", role: "viewer" });
  expect(splitToken(token).pins).toEqual([]);
  const unaided = { env: { ...own.env, DROVER_SERVER: "", DROVER_TOKEN: "" } };
  expect(await own.drover(["token", "list", "-o", "name"], unaided)).toMatchObject({ stdout: "ci\n" });
});

test("a generated certificate renews itself before its end, with the same key", async () => {
  const fake = new FakeClock();
  let skippedMs = 0;
  const clock = { ...fake.forProcess(), now: () => fake.now() + skippedMs };
  const environment = { clock, random: seededRandom(1), log: silentLog };
  const certificate = await ServerCertificate.open(environment, scratch(), "127.0.0.1", {});
  const [pins, end] = [certificate.pins(), Date.parse(new X509Certificate(certificate.pair.cert).validTo)];
  skippedMs = end - fake.now() - 10 * 86_400_000;
  const renewed = new Promise((resolve) => Object.assign(certificate, { onChange: resolve }));
  await fake.advance(2 * 86_400_000);
  await renewed;
  certificate.stop();
  expect(Date.parse(new X509Certificate(certificate.pair.cert).validTo)).toBeGreaterThan(end);
  expect(certificate.pins()).toEqual(pins);
});
