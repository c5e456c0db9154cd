// The real kubectl reaches each sort of server with the file that drover kubeconfig prints.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { accessClient } from "../support/access.js";
import { kubectlWith } from "../support/kubectl.js";
import { machineClass } from "../support/manifests.js";
import { newDatabase } from "../support/postgres.js";
import { drover, scratch, startServer } from "../support/server.js";
import { leads, startShared } from "../support/servers.js";

async function expectToWork(kubectl) {
  await kubectl("apply --server-side -f -", [machineClass()]);
  expect(await kubectl("get machineclasses")).toContain("small");
}

test("with --tls, from the data folder or from a token's pin, and from nothing less", async () => {
  const server = await startServer({ args: ["--tls"] });
  await expectToWork(await kubectlWith(["--data", server.data]));
  const ca = readFileSync(path.join(server.data, "tls.crt"), "utf8");
  const { token } = await accessClient({ ...server, ca }).createToken({ name: "ann", role: "admin" });
  await expectToWork(await kubectlWith([], { DROVER_SERVER: server.url, DROVER_TOKEN: token }));
  const unpinned = await drover(["kubeconfig"], { env: { ...server.env, XDG_STATE_HOME: scratch() } });
  expect(unpinned).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("nothing vouches") });
});

test("with your own certificate, for another name and in one file with its key", async () => {
  const folder = scratch();
  const newKey = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 90";
  const openssl = (words) => execFileSync("openssl", `${newKey} ${words}`.split(" "), { cwd: folder, stdio: "pipe" });
  openssl("-subj /CN=authority -keyout ca.key -out ca.crt");
  const leaf = "-addext subjectAltName=DNS:fleet.example -addext basicConstraints=CA:FALSE";
  openssl(`-CA ca.crt -CAkey ca.key ${leaf} -subj /CN=fleet -keyout own.key -out own.crt`);
  const both = path.join(folder, "both.pem");
  writeFileSync(both, ["own.crt", "own.key"].map((name) => readFileSync(path.join(folder, name))).join(""));
  const { data } = await startServer({ args: ["--tls-cert", both, "--tls-key", both] });
  const kubectl = await kubectlWith(["--data", data]);
  await expectToWork(kubectl);
  expect(atob(parse(kubectl.config).clusters[0].cluster["certificate-authority-data"])).not.toContain("PRIVATE");
  await expectToWork(await kubectlWith(["--data", data], { DROVER_CA: path.join(folder, "ca.crt") }));
});

test("through a follower on PostgreSQL", async () => {
  const database = await newDatabase();
  await startShared(database);
  const follower = await startShared(database);
  const kubectl = await kubectlWith(["--data", follower.data]);
  await expectToWork(kubectl);
  await kubectl("create secret generic passed --from-literal=a=b");
  await kubectl("delete machineclass small");
  expect(leads(follower)).toBe(false);
});

test("a plain port goes on serving HTTP, and a handshake that is given up does not delay the stop", async () => {
  const server = await startServer({ args: ["--listen", "localhost:0"] });
  await expectToWork(await kubectlWith(["--data", server.data]));
  expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
  expect(await server.stop()).toBe(0);
  expect(server.log.filter((line) => line.includes('"level":"error"'))).toEqual([]);
});

test("a folder that no server has used is refused", async () => {
  expect(await drover(["kubeconfig", "--data", scratch()])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("drover serve --data"),
  });
});
