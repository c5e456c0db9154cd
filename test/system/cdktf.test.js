// The real cdktf and cdktn against a real server.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { KINDS, Machine } from "../../src/resources/registry.ts";
import { packageFile } from "../../src/runtime/package-file.ts";
import { CDKTF_ENV, providePackages } from "../support/cdktf.js";
import { tinyGuestFolder } from "../support/guest.js";
import { scratch, startServer } from "../support/server.js";
import { mustRun, terraformEnv } from "../support/terraform.js";

const readJson = (...file) => JSON.parse(readFileSync(path.join(...file), "utf8"));

async function newUser(serverArgs, variables) {
  const server = await startServer({ args: serverArgs });
  const home = scratch();
  const cwd = path.join(home, "project");
  const env = {
    ...terraformEnv(home),
    ...CDKTF_ENV,
    DROVER_SERVER: server.url,
    DROVER_TOKEN: server.token,
    ...variables,
  };
  const npmRun = (script, ...args) => mustRun("npm", ["run", script, "--", ...args], { cwd, env });
  return { server, home, cwd, env, npmRun };
}

async function expectNothingLeft({ client }) {
  for (const kind of KINDS) expect((await client.list(kind)).items).toEqual([]);
}

async function deployTemplate({ server, cwd, npmRun }) {
  await npmRun("get");
  await npmRun("check");
  await npmRun("deploy", "--auto-approve", "--outputs-file", "outputs.json");
  const { metadata, status } = await server.client.get(Machine, { name: "web-1" });
  expect(metadata.owner).toEqual({ type: "terraform", name: "fleet" });
  expect(readJson(cwd, "outputs.json")).toEqual({ fleet: { pool: "local", address: status.networkInterfaces[0].ip } });
  await npmRun("destroy", "--auto-approve");
  await expectNothingLeft(server);
}

test("the example type-checks against drover/cdktf, and a QEMU guest boots from its deploy", async () => {
  const { server, home, cwd, npmRun } = await newUser(["--images", tinyGuestFolder()]);
  cpSync(packageFile("examples/cdktf"), cwd, {
    recursive: true,
    filter: (file) => !/cdktf\/(node_modules|cdktf\.out|.*tfstate)/.test(file),
  });
  await providePackages(home, readJson(cwd, "package.json").devDependencies);
  // The link that npm makes of the example's "file:../..".
  mkdirSync(path.join(cwd, "node_modules"));
  symlinkSync(packageFile("."), path.join(cwd, "node_modules/drover"));

  await npmRun("check");
  await npmRun("synth");
  expect(readJson(cwd, "cdktf.out/stacks/guest/cdk.tf.json").resource.drover_machine.hello).toMatchObject({
    network_interfaces: [{ name: "eth0" }],
  });
  try {
    await npmRun("deploy", "--auto-approve");
    expect((await server.client.get(Machine, { name: "hello" })).status).toMatchObject({
      state: "Running",
      driver: "qemu",
    });
    await expect
      .poll(async () => (await server.drover(["logs", "hello"])).stdout, { timeout: 120_000, interval: 500 })
      .toContain("cdktf booted hello");
  } finally {
    await npmRun("destroy", "--auto-approve");
  }
  await expectNothingLeft(server);
});

test("the cdktf template deploys with tofu, owned by its stack", async () => {
  const user = await newUser([], { TERRAFORM_BINARY_NAME: "tofu" });
  await user.server.drover(["init", "cdktf", user.cwd]);
  await providePackages(user.home, readJson(user.cwd, "package.json").devDependencies);
  await deployTemplate(user);
});

test("the template deploys with cdktn after the steps in the manual", async () => {
  const user = await newUser([]);
  const { cwd, env, home, server } = user;
  await server.drover(["init", "cdktf", cwd]);
  const manual = readFileSync(packageFile("docs/terraform.md"), "utf8");
  const [, edits] = /## cdktn.*?```sh\n(.*?)\nnpm install\n/s.exec(manual);
  await mustRun("sh", ["-ec", edits], { cwd, env });
  // cdktn needs a newer Node than drover does. scripts/check puts one there if the PATH has none.
  env.PATH = `${packageFile(".cache/node22/bin")}:${env.PATH}`;
  const { devDependencies } = readJson(cwd, "package.json");
  expect(Object.keys(devDependencies).filter((name) => name.includes("cdkt"))).toEqual(["cdktn", "cdktn-cli"]);
  await providePackages(home, devDependencies);
  await deployTemplate(user);
});
