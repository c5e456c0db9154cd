// Files made by the real sops, with keys made by the real age-keygen.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Secret, Source } from "../../src/resources/registry.ts";
import { packageFile } from "../../src/runtime/package-file.ts";
import { writeFiles } from "../support/git.js";
import { BASE, startFleet } from "../support/git-fleet.js";
import { manifest } from "../support/manifests.js";
import { drover, scratch, until } from "../support/server.js";

const home = scratch();
// scripts/check puts the programs there unless they are on the PATH already.
const env = {
  PATH: `${packageFile(".cache/sops/bin")}:${process.env.PATH}`,
  HOME: home,
  SOPS_DISABLE_VERSION_CHECK: "1",
};
const run = (program, args, input) =>
  execFileSync(program, args, { env, input, cwd: home, encoding: "utf8", stdio: "pipe" });

function makeKey() {
  const identity = run("age-keygen", []);
  return { identity, recipient: run("age-keygen", ["-y"], identity).trim() };
}
const [key, otherKey] = [makeKey(), makeKey()];

function encrypt(text, { args = [], name = "plain.yaml", to = [key] } = {}) {
  writeFiles(home, { [name]: text });
  return run("sops", ["--encrypt", "--age", to.map(({ recipient }) => recipient).join(), ...args, name]);
}

async function validate(content, variables = { SOPS_AGE_KEY: key.identity }) {
  const { stdout, stderr } = await drover(["validate", "-f", "-", "-o", "json"], {
    input: content,
    env: { ...env, ...variables },
  });
  return stdout ? JSON.parse(stdout).items : stderr;
}

const secret = (value = "hunter2") =>
  `apiVersion: drover/v1\nkind: Secret\nmetadata:\n  name: chat\nstringData:\n  url: ${value}\n`;
const VALUES_ONLY = ["--encrypted-regex", "^(data|stringData|userData)$"];
const RICH = `# A comment.
${secret()}  "10": "007" # Another.
  "9": ""
  none:
  key: |
    ünïcode
    lines
---
apiVersion: drover/v1
kind: MachineClass
metadata: { name: small }
spec: { cpu: 0.5, memory: 4294967296 }
---
apiVersion: drover/v1
kind: Machine
metadata: { name: web }
spec:
  class: small
  protect: true
  disposable: false
  userData: hunter2
  keyPairs:
    # A comment in a list.
    - a
    # And one more.
    - b
`;

test.each([
  ["whole", {}],
  ["with only some values encrypted", { args: VALUES_ONLY }],
  ["with a MAC over only those", { args: [...VALUES_ONLY, "--mac-only-encrypted"] }],
  ["for several recipients", { to: [otherKey, key] }],
])("a file encrypted %s reads as the plain one", async (_, options) => {
  const encrypted = encrypt(RICH, options);
  expect(encrypted).not.toContain("hunter2");
  const plain = await validate(RICH);
  expect(plain).toHaveLength(3);
  expect(await validate(encrypted)).toEqual(plain);
});

test("so does JSON, and a file saved with a BOM and CRLF, with the key in SOPS_AGE_KEY_FILE", async () => {
  const plain = await validate(secret());
  writeFiles(home, { "keys.txt": `${otherKey.identity}${key.identity}`.replaceAll("\n", "\r\n") });
  const variables = { SOPS_AGE_KEY_FILE: path.join(home, "keys.txt") };
  expect(await validate(encrypt(JSON.stringify(plain[0]), { name: "plain.json" }), variables)).toEqual(plain);
  expect(await validate(`\uFEFF${encrypt(secret()).replaceAll("\n", "\r\n")}`, variables)).toEqual(plain);
});

test.each([
  ["a value in clear that is changed", (text) => text.replace("name: chat", "name: other"), "the MAC does not match"],
  ["a value that is removed", (text) => text.replace(/ +url: .*\n/, ""), "the MAC does not match"],
  [
    "a value that is moved to another key",
    (text) => text.replace("url:", "uri:"),
    "stdin:6:10: this value has been changed",
  ],
  ["a document that is removed", (text) => text.slice(0, text.lastIndexOf("\n---\n") + 1), "the MAC does not match"],
  ["a sops section that is removed", (text) => text.slice(0, text.indexOf("\nsops:") + 1), "sops section is missing"],
])("%s is refused", async (_, damage, cause) => {
  expect(await validate(damage(encrypt(RICH.replace(/^#.*\n/, ""), { args: VALUES_ONLY })))).toContain(cause);
});

test("a list that is encrypted whole, and a file encrypted as binary data, are not skipped", async () => {
  const items = await validate(secret());
  expect(await validate(encrypt(JSON.stringify({ items }), { name: "list.json" }))).toEqual(items);
  expect(await validate(encrypt(secret(), { name: "plain.txt" }))).toContain("encrypted it as binary data");
});

test("without the key it says so, but another tool's file and a quoted one need none", async () => {
  expect(await validate(encrypt(secret()), {})).toMatch(/stdin:1:\d+: .*no valid age key; set SOPS_AGE_KEY/);
  expect(await validate(encrypt(secret()), { SOPS_AGE_KEY: otherKey.identity })).toContain(
    "none of the age keys opens it",
  );
  const damaged = await validate(encrypt(secret()), { SOPS_AGE_KEY: key.identity.trim().slice(0, -1) });
  expect([damaged.includes("no valid age key"), damaged.includes("AGE-SECRET")]).toEqual([true, false]);
  const kubernetes = encrypt(secret().replace("drover/v1", "v1\ntype: kubernetes.io/tls"), { args: VALUES_ONLY });
  expect(await validate(kubernetes, {})).toEqual([]);
  expect((await validate(secret(JSON.stringify(kubernetes)), {}))[0].stringData.url).toBe(kubernetes);
});

test("errors have their line and no plaintext, and a number that sops may have respelt is refused", async () => {
  const errors = await validate(encrypt(`${secret("0123")}data:\n  token: hunter2!\n`));
  expect(errors).toMatch(/stdin:6:5: Secret chat: stringData.url: must be text; put it in quotes/);
  expect(errors).toMatch(/stdin:8:5: Secret chat: data.token: must be base64/);
  expect(errors).not.toContain("hunter2");
});

test("a key that appears later lets the commit in, and the data folder has no plaintext", async () => {
  const fleet = await startFleet({ ...BASE, "chat.yaml": encrypt(secret()) });
  const value = async () => (await fleet.client.find(Secret, { name: "chat" }))?.spec.stringData.url;
  expect((await fleet.sync()).message).toMatch(/chat.yaml:1:\d+: .*--age-key/);
  await fleet.client.patch(Source, { name: "default" }, { spec: { decryption: { secret: "age" } } }, { force: true });
  expect((await fleet.sync()).message).toContain("waiting for Secret default/age");
  await fleet.client.apply([manifest("Secret", "age", { stringData: { "keys.txt": key.identity } })]);
  expect(await until(value)).toBe("hunter2");
  writeFiles(fleet.repository.work, { "chat.yaml": encrypt(secret("hunter3")) });
  const plan = await fleet.server.drover(["plan", "-f", fleet.repository.work]);
  expect(plan).toMatchObject({ code: 2, stdout: expect.stringContaining("chat") });
  expect(plan.stdout + plan.stderr).not.toContain("hunter");
  await fleet.push();
  expect(await value()).toBe("hunter3");
  await fleet.client.rollback("default");
  expect(await value()).toBe("hunter2");
  const files = readdirSync(fleet.server.data, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const stored = files.map(({ parentPath, name }) => readFileSync(path.join(parentPath, name), "latin1"));
  expect([...stored, ...fleet.server.log].filter((text) => /hunter\d|AGE-SECRET/.test(text))).toEqual([]);
});

test("the key of serve --age-key is for trusted sources alone", async () => {
  const file = path.join(scratch(), "age.key");
  const fleet = await startFleet({ "chat.yaml": encrypt(secret()) }, ["--age-key", file]);
  expect((await fleet.sync()).message).toContain("ENOENT");
  writeFileSync(file, key.identity);
  expect((await fleet.sync()).reason).toBe("Applied");
  await fleet.client.apply([manifest("Source", "guest", { url: fleet.repository.bare })]);
  expect((await fleet.sync("guest")).message).toContain("no valid age key");
});

test("an encrypted core Secret takes its overlay's namespace and patch", async () => {
  const folder = scratch();
  const core = secret().replace("drover/v1", "v1");
  writeFiles(folder, {
    "base/secret.yaml": encrypt(core, { args: VALUES_ONLY }),
    "base/kustomization.yaml": "resources: [secret.yaml]",
    "prod/more.yaml": core.replace("url: hunter2", "user: ops"),
    "prod/kustomization.yaml": "namespace: shop\nresources: [../base]\npatches: [{ path: more.yaml }]",
  });
  const { stdout } = await drover(["validate", "-f", folder, "-o", "json"], {
    env: { ...env, SOPS_AGE_KEY: key.identity },
  });
  expect(JSON.parse(stdout).items).toMatchObject([
    { metadata: { namespace: "shop" }, stringData: { url: "hunter2", user: "ops" } },
  ]);
});

test("a core Secret that no key opens is skipped until one does, and is not pruned when the key goes", async () => {
  const core = (value) => encrypt(secret(value).replace("drover/v1", "v1"), { args: VALUES_ONLY });
  const told = await drover(["validate", "-f", "-"], { input: core(), env });
  expect(told).toMatchObject({ code: 0, stderr: expect.stringMatching(/stdin:\d+:\d+: .*no valid age key/) });
  const mixed = encrypt(`${secret().replace("drover/v1", "v1")}---\n${RICH}`, { args: VALUES_ONLY });
  expect(await validate(mixed, {})).toContain("no valid age key");

  const file = path.join(scratch(), "age.key");
  const fleet = await startFleet({ ...BASE, "chat.yaml": core() }, ["--age-key", file]);
  const value = async () => (await fleet.client.find(Secret, { name: "chat" }))?.spec.stringData.url;
  expect([(await fleet.sync()).reason, await value()]).toEqual(["Applied", undefined]);
  writeFileSync(file, key.identity);
  expect([(await fleet.sync()).reason, await value()]).toEqual(["Applied", "hunter2"]);
  writeFileSync(file, otherKey.identity);
  expect((await fleet.push({ "chat.yaml": core("hunter3") })).message).toMatch(/chat.yaml.*would remove Secret chat/);
  const moved = await fleet.push({ "chat.yaml": null, "moved.yaml": core("hunter3") });
  expect([moved.message, await value()]).toEqual([expect.stringMatching(/moved.yaml.*would remove/), "hunter2"]);
  writeFileSync(file, key.identity);
  expect([(await fleet.sync()).reason, await value()]).toEqual(["Applied", "hunter3"]);
});
