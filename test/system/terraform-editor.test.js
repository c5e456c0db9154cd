// The real Terraform with an editor's token, which cannot read back the user data that it writes.
import { expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { accessClient, holder } from "../support/access.js";
import { machineClass, pool } from "../support/manifests.js";
import { scratch, startServer } from "../support/server.js";
import { terraformEnv, Workspace } from "../support/terraform.js";

const web = (userData) => `
resource "drover_machine" "web" {
  name      = "web"
  namespace = "shop"
  class     = "small"
  user_data = "${userData}"
}`;

test("an editor of one namespace applies, plans nothing, changes user data and destroys, all on the record", async () => {
  const server = await startServer();
  await server.client.apply([machineClass(), pool()]);
  const { token } = await holder(server, "deploy", "editor", { namespaces: ["shop"] });
  const env = { ...terraformEnv(scratch()), DROVER_SERVER: server.url, DROVER_TOKEN: token };
  const tf = new Workspace("terraform", scratch(), env).write(web("first"));
  await tf.mustRun("init");
  expect(await tf.apply()).toMatchObject({ code: 0, errors: [] });
  expect(await tf.plan()).toMatchObject({ code: 0, errors: [] });
  expect(await tf.write(web("second")).apply()).toMatchObject({ code: 0, errors: [] });
  expect((await server.client.get(Machine, { name: "web", namespace: "shop" })).spec.userData).toBe("second");
  expect(await tf.apply("-destroy")).toMatchObject({ code: 0, errors: [] });
  const { items } = await accessClient(server).audit({ by: "token deploy" });
  expect(items.map(({ action }) => action)).toEqual(["create", "update", "delete"]);
  expect(items[0].detail).toContain("as Terraform configuration");
});
