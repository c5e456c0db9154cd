// What a user does first, with the real programs: install the provider, then apply the template or the example.
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describe, test } from "vitest";
import { providerSchemaJson } from "../../provider/generate/schema-json.ts";
import { Machine } from "../../src/resources/registry.ts";
import { packageFile } from "../../src/runtime/package-file.ts";
import { DROVER, scratch, startServer } from "../support/server.js";
import { mustRun, PROGRAMS, terraformEnv, Workspace } from "../support/terraform.js";

const drover = (args, env) => mustRun(process.execPath, [DROVER, ...args], { env });

describe.concurrent.each(PROGRAMS)("%s", (program) => {
  test("the schema that the bindings are generated from is the one that the program prints", async ({ expect }) => {
    const home = scratch();
    // A temporary folder this deep leaves no room for a socket's name.
    const TMPDIR = path.join(home, "deep".repeat(30));
    mkdirSync(TMPDIR);
    const tf = new Workspace(program, home, { ...terraformEnv(home), TMPDIR }).write("");
    await tf.mustRun("init");
    expect(JSON.parse(await tf.mustRun("providers", "schema", "-json"))).toEqual(JSON.parse(providerSchemaJson()));
  });

  test("the template applies after a plain install, with no settings at all", async ({ expect }) => {
    const server = await startServer();
    const home = path.join(scratch(), "it's my $HOME");
    const { PATH, CHECKPOINT_DISABLE } = terraformEnv(scratch());
    const env = { PATH, CHECKPOINT_DISABLE, HOME: home, XDG_STATE_HOME: server.env.XDG_STATE_HOME };
    const tf = new Workspace(program, path.join(home, "fleet"), env);
    await drover(["init", "terraform", tf.folder], env);
    await drover(["provider", "install"], env);
    await tf.mustRun("fmt", "-check");
    await tf.mustRun("init");
    expect(await tf.apply()).toMatchObject({ code: 0, errors: [], warnings: [] });
    expect(tf.outputs).toEqual({ pool: "local", address: expect.stringMatching(/^10\.1\.0\./) });
  });

  test("the example applies and destroys, from a lock file made with another mirror", async ({ expect }) => {
    const server = await startServer();
    const folder = scratch();
    cpSync(packageFile("examples/terraform/main.tf"), path.join(folder, "main.tf"));
    await new Workspace(program, folder, { ...terraformEnv(scratch()), TF_DATA_DIR: scratch() }).mustRun("init");
    const tf = new Workspace(program, folder, {
      ...terraformEnv(scratch()),
      DROVER_SERVER: server.url,
      DROVER_TOKEN: server.token,
    });
    await tf.mustRun("init", "-lockfile=readonly");
    await tf.mustRun("fmt", "-check");
    expect(await tf.apply()).toMatchObject({ code: 0, errors: [] });
    expect(new Set(Object.values(tf.outputs.web).map(({ pool }) => pool))).toEqual(new Set(["rack-a", "rack-b"]));
    expect(await tf.apply("-destroy")).toMatchObject({ code: 0, errors: [] });
    expect((await server.client.list(Machine)).items).toEqual([]);
  });

  test("install keeps the user's configuration and other providers, and its advice works", async ({ expect }) => {
    const home = scratch();
    const env = terraformEnv(home);
    const mirror = path.join(home, "shared");
    const other = path.join(
      mirror,
      `other.test/acme/dns/1.0.0/${process.platform}_${process.arch.replace("x64", "amd64")}`,
    );
    mkdirSync(other, { recursive: true });
    writeFileSync(path.join(other, "terraform-provider-dns"), "");
    const own = path.join(home, ".terraformrc");
    writeFileSync(own, "# mine\n");
    const printed = await drover(["provider", "install", "--mirror", mirror], env);
    expect([readFileSync(own, "utf8"), existsSync(path.join(home, ".tofurc"))]).toEqual(["# mine\n", false]);

    const advice = printed.slice(printed.lastIndexOf("provider_installation {"));
    expect(advice).toMatch(/direct {\s+exclude = \["drover.local\/drover\/drover"\]/);
    writeFileSync(env.TF_CLI_CONFIG_FILE, advice);
    const tf = new Workspace(program, path.join(home, "work"), env);
    writeFileSync(path.join(tf.folder, "main.tf"), /^terraform {.*?^}/ms.exec(printed)[0]);
    expect(await tf.mustRun("init", "-no-color")).toContain("Installed drover.local/drover/drover");
    writeFileSync(
      path.join(tf.folder, "main.tf"),
      'terraform {\nrequired_providers {\ndns = { source = "other.test/acme/dns" }\n}\n}',
    );
    expect(await tf.mustRun("init", "-no-color", `-plugin-dir=${mirror}`)).toContain("Installed other.test/acme/dns");
  });
});
