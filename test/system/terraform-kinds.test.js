// Every kind's life, with the real programs against a real server.

import { writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { KINDS } from "../../src/resources/registry.ts";
import { terraformType } from "../../src/resources/terraform-names.ts";
import { FakeHuawei } from "../huawei/fake/cloud.js";
import { startReceiver } from "../support/chat-receiver.js";
import { makeRepository } from "../support/git.js";
import { scratch, startServer } from "../support/server.js";
import { PROGRAMS, terraformEnv, Workspace } from "../support/terraform.js";
import { inSnakeCase, samples, USER_DATA } from "../support/terraform-samples.js";

const [FIRST, CHANGED] = [0, 1];
const IT = { name: "it" };
const EMPTY = { code: 0, changes: {}, errors: [], warnings: [] };
// Nothing orders the resources, so each needs a slot to wait in.
const ALL_AT_ONCE = `-parallelism=${KINDS.length}`;
const TIMEOUTS = { create: "40s", update: "40s", delete: "40s" };

const addressOf = (kind) => `${terraformType(kind)}.it`;
const forEveryKind = (keyOf, value) => Object.fromEntries(KINDS.map((kind) => [keyOf(kind), value(kind)]));
const doneTo = (action) => ({ errors: [], code: 0, changes: forEveryKind(addressOf, () => action) });

describe.concurrent.each(PROGRAMS)("%s", (program) => {
  describe("every kind", { concurrent: false }, () => {
    let server, receiver, cloud, tf, specs;

    beforeAll(async () => {
      const home = scratch();
      const repository = makeRepository(home);
      repository.push({ "README.md": "No manifests yet.\n" });
      receiver = await startReceiver();
      cloud = await new FakeHuawei({ stepMs: 0, listLagMs: 0 }).listen();
      server = await startServer({ args: ["--allow-local", home] });
      await server.drover(["apply", "-f", "-"], { input: JSON.stringify(USER_DATA) });
      specs = samples({ repository: repository.bare, webhook: receiver.urlFor("json"), cloud: cloud.endpoint });
      const env = { ...terraformEnv(home), DROVER_SERVER: server.url, DROVER_TOKEN: server.token };
      tf = new Workspace(program, path.join(home, "work-of-terraform"), env);
      await tf.write("").mustRun("init");
    });
    afterAll(() => Promise.all([receiver.close(), cloud.close()]));

    function declare(stage, more = {}, timeouts = TIMEOUTS) {
      const labels = { stage: "any", step: String(stage) };
      const resource = forEveryKind(terraformType, ({ kind }) => ({
        it: { ...IT, labels, ...inSnakeCase(specs[kind][stage]), ...(timeouts && { timeouts }) },
      }));
      writeFileSync(path.join(tf.folder, "kinds.tf.json"), JSON.stringify({ resource, ...more }, null, 2));
    }

    async function expectAsDeclared(expect, stage) {
      for (const kind of KINDS) {
        const { spec, metadata } = await server.client.get(kind, IT);
        expect(spec, kind.kind).toEqual(specs[kind.kind][stage]);
        expect(metadata.labels.step, kind.kind).toBe(String(stage));
      }
      expect(await tf.plan()).toEqual(EMPTY);
    }

    test("is created as declared, with no secret in the plan, and then plans nothing", async ({ expect }) => {
      declare(FIRST);
      expect(await tf.mustRun("plan", "-out=plan")).not.toMatch(/hunter2|hook-credential/);
      expect(await tf.apply(ALL_AT_ONCE, "plan")).toMatchObject(doneTo("create"));
      await expectAsDeclared(expect, FIRST);
    });

    test("is imported, and then plans no change", async ({ expect }) => {
      const imports = KINDS.map((kind) => ({ to: addressOf(kind), id: tf.instance(addressOf(kind)).attributes.id }));
      await tf.mustRun("state", "rm", ...KINDS.map(addressOf));
      // A timeouts block would be a change to the imported state.
      declare(FIRST, { import: imports }, null);
      expect(await tf.apply()).toMatchObject(doneTo("import"));
    });

    test("is changed in place, with no secret in the plan, and then plans nothing", async ({ expect }) => {
      declare(CHANGED);
      expect(await tf.mustRun("plan", "-out=plan")).not.toMatch(/hunter2|aHVudGVyMg|hook-credential/);
      expect(await tf.apply(ALL_AT_ONCE, "plan")).toMatchObject(doneTo("update"));
      await expectAsDeclared(expect, CHANGED);
    });

    test("is read by its data source as by its resource", async ({ expect }) => {
      declare(CHANGED, { data: forEveryKind(terraformType, () => ({ it: IT })) });
      expect(await tf.apply()).toMatchObject(EMPTY);
      for (const kind of KINDS) {
        const [data, managed] = ["data", "managed"].map((wanted) => {
          const { instances } = tf.state.resources.find(
            ({ mode, type }) => mode === wanted && type === terraformType(kind),
          );
          return { ...instances[0].attributes, status: undefined, timeouts: undefined };
        });
        expect(data).toEqual(managed);
      }
    });

    test("is destroyed, and leaves nothing", async ({ expect }) => {
      declare(CHANGED);
      expect(await tf.apply(ALL_AT_ONCE, "-destroy")).toMatchObject(doneTo("delete"));
      await server.drover(["delete", "secret", USER_DATA.metadata.name]);
      for (const kind of KINDS) expect((await server.client.list(kind)).items).toEqual([]);
    });
  });
});
