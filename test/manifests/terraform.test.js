// cdk.tf.json as the real cdktf library writes it with drover's bindings.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { expect, test } from "vitest";
import { readPath } from "../../src/manifests/read-path.ts";
import { writeFiles } from "../support/git.js";
import { BASE, startFleet } from "../support/git-fleet.js";
import { machine } from "../support/manifests.js";
import { drover, scratch } from "../support/server.js";

const require = createRequire(import.meta.url);
const { App, Fn, TerraformLocal, TerraformOutput, TerraformStack, TerraformVariable } = require("cdktf");
const {
  DataDroverImage,
  DroverProvider,
  Machine,
  MachineClass,
  Network,
  Secret,
} = require("../../dist/cdktf/index.js");

function synth(build, folder = scratch()) {
  const app = new App({ outdir: path.join(folder, "cdktf.out") });
  const stack = new TerraformStack(app, "fleet");
  new DroverProvider(stack, "drover", { owner: "fleet" });
  build(stack);
  app.synth();
  return folder;
}

const vm = (stack, fields) => new Machine(stack, "web", { name: "web", class: "small", ...fields });

async function readJson(resource, rest = {}) {
  const folder = scratch();
  writeFiles(folder, { "main.tf.json": JSON.stringify({ resource, ...rest }, null, 2) });
  return readPath(folder);
}

test("resources become manifests, with references, defaults and escapes resolved", async () => {
  const folder = synth((stack) => {
    const small = new MachineClass(stack, "small", {
      name: "small",
      cpu: "2",
      memory: "4Gi",
      labels: { tier_name: "gold" },
    });
    const lan = new Network(stack, "lan", { name: "lan", cidr: "10.2.0.0/24" });
    const zone = new TerraformLocal(stack, "zone", "a");
    const db = new Machine(stack, "db", {
      name: "db",
      class: small.name,
      volumes: [{ name: "data", ephemeral: { size: "1Gi" } }],
    });
    new Secret(stack, "token", { name: "token", stringData: { userName: db.id } });
    const web = vm(stack, {
      class: small.name,
      namespace: db.namespace,
      power: db.power,
      disposable: db.disposable,
      bootDiskSize: db.volumes.get(0).ephemeral.size,
      poolSelector: { zone_name: zone.asString },
      labels: small.labels,
      networkInterfaces: [{ name: "eth0", ephemeral: { network: lan.name } }],
      userData: `echo ${small.name}-${small.cpu} $\${HOME} %%{x} $USER 100%`,
      dependsOn: [db],
      timeouts: { create: "5m" },
    });
    new TerraformOutput(stack, "where", { value: web.status.pool });
  });
  const { manifests, errors } = await readPath(folder);
  expect(errors).toEqual([]);
  const named = Object.fromEntries(manifests.map(({ manifest }) => [manifest.metadata.name, manifest]));
  expect(named.small.spec).toEqual({ cpu: 2, memory: "4Gi" });
  expect(named.token.spec).toEqual({ stringData: { userName: "default/db" } });
  expect(named.web).toEqual(
    machine(
      "web",
      {
        power: "On",
        disposable: false,
        bootDiskSize: "1Gi",
        poolSelector: { zone_name: "a" },
        networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
        userData: `echo small-2 \${HOME} %{x} $USER 100%`,
      },
      { labels: { tier_name: "gold" } },
    ),
  );
});

test.each([
  [
    "status",
    (stack) => ({ pool: new Machine(stack, "db", { name: "db", class: "small" }).status.pool }),
    "pool",
    "drover_machine.db.status.pool: it is known only once",
  ],
  [
    "a variable",
    (stack) => ({ class: new TerraformVariable(stack, "size", { default: "small" }).stringValue }),
    "class",
    "var.size: it is a variable",
  ],
  ["a function", () => ({ userData: Fn.file("s3cret.txt") }), "user_data", "file(...): it is a function"],
  [
    "a data source",
    (stack) => ({ image: new DataDroverImage(stack, "os", { name: "os" }).name }),
    "image",
    "data.drover_image.os.name: it is a data source",
  ],
  [
    "another provider",
    () => ({ pool: `a-\${random_pet.x.id}` }),
    "pool",
    "random_pet.x.id: it belongs to another provider",
  ],
  [
    "a missing resource",
    () => ({ class: `\${drover_machine_class.gone.name}` }),
    "class",
    "this file has no drover_machine_class.gone",
  ],
  ["a cycle", () => ({ image: `\${drover_machine.web.pool}`, pool: `\${drover_machine.web.image}` }), "image", "cycle"],
  ["a shell variable", () => ({ userData: `echo \${s3cret}` }), "user_data", `write $\${`],
  ["a directive", () => ({ userData: "%{ if s3cret }" }), "user_data", "directive"],
  ["count", () => ({ count: 2 }), "count", "loop in your code"],
  ["prevent_destroy", () => ({ lifecycle: { preventDestroy: true } }), "prevent_destroy", "set protect"],
  ["an invalid value", () => ({ bootDiskSize: "big" }), "boot_disk_size", "must be a size"],
])("%s is an error that names it at its line", async (_, fields, attribute, cause) => {
  const folder = synth((stack) => vm(stack, fields(stack)));
  const { errors } = await readPath(folder);
  expect(errors).toEqual([expect.stringContaining(cause)]);
  const [file, line] = errors[0].split(":");
  expect(readFileSync(file, "utf8").split("\n")[line - 1]).toContain(`"${attribute}"`);
  expect(errors[0]).toContain("drover_machine.web");
  expect(errors[0]).not.toContain("s3cret");
});

test("misspellings, for_each and modules are errors, all at once, and other providers' resources are skipped", async () => {
  const { errors, skipped } = await readJson(
    {
      drover_machin: { a: {} },
      drovr_machine: { a: {} },
      drover_machine: {
        a: { name: "a", clas: "small", for_each: {} },
        b: { name: "b", class: "x", volumes: [{ nme: "x" }] },
      },
      docker_image: { a: {} },
    },
    { module: { more: {} } },
  );
  expect(errors).toEqual(
    ["module", "mean drover_machine?", "mean drover_machine?", "mean class?", "for_each", "mean name?"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(skipped).toBe(1);
  const lost = await readJson(undefined, { provider: { drover: [{}] }, resources: { drover_machine: {} } });
  expect(lost.errors).toEqual([expect.stringContaining("resources: unknown block; did you mean resource?")]);
  expect(await readJson({ aws_instance: { a: { count: 2 } } })).toMatchObject({ errors: [], skipped: 1 });
});

test.each([
  ["multiply", 40, (next) => [next, next], "expand it past"],
  ["go on and on", 5000, (next) => next, "nest over"],
])("references that %s are refused", async (_, length, link, cause) => {
  const locals = Object.fromEntries(Array.from({ length }, (_, n) => [`l${n}`, link(`\${local.l${n + 1}}`)]));
  locals[`l${length}`] = "x";
  const { errors } = await readJson({ drover_machine: { a: { name: "a", class: `\${local.l0}` } } }, { locals });
  expect(errors).toEqual([expect.stringContaining(cause)]);
});

test("a committed cdktf.out is synced, and takes the place of YAML without touching a machine", async () => {
  const fleet = await startFleet({ ...BASE, "web.yaml": [machine("web")] });
  await fleet.running("web");
  const lives = await fleet.lives();
  const { work } = fleet.repository;
  synth((stack) => vm(stack), work);
  expect(await fleet.push({ "web.yaml": null })).toMatchObject({ reason: "Applied", objects: 4 });
  expect((await drover(["validate", "-f", path.join(work, "cdktf.out"), "-o", "name"])).stdout).toBe("machine/web\n");
  synth((stack) => vm(stack, { pool: Fn.lower("A") }), work);
  expect((await fleet.push()).errors).toEqual([
    expect.stringMatching(/^cdktf.out\/stacks\/fleet\/cdk.tf.json:\d+:\d+: .*lower/),
  ]);
  expect(await fleet.lives()).toEqual(lives);
  synth((stack) => new Machine(stack, "db", { name: "db", class: "small" }), work);
  await fleet.push();
  await fleet.running("db");
});
