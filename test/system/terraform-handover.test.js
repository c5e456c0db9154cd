import path from "node:path";
import { expect, test } from "vitest";
import { Machine } from "../../src/resources/registry.ts";
import { BASE, startFleet } from "../support/git-fleet.js";
import { machine } from "../support/manifests.js";
import { scratch } from "../support/server.js";
import { terraformEnv, Workspace } from "../support/terraform.js";

const CONFIGURATION = `
import {
  to = drover_machine.web
  id = "default/web"
}
resource "drover_machine" "web" {
  name  = "web"
  class = "small"
}
`;

test("a machine passes from a source to the real terraform and back without being touched", async () => {
  const declared = (annotations) => ({ "web.yaml": [machine("web", {}, { annotations })] });
  const fleet = await startFleet({ ...BASE, ...declared() });
  await fleet.running("web");
  const lives = await fleet.lives();
  const ownerType = async () => (await fleet.client.get(Machine, { name: "web" })).metadata.owner.type;
  const home = scratch();
  const env = { ...terraformEnv(home), DROVER_SERVER: fleet.server.url, DROVER_TOKEN: fleet.server.token };
  const tf = new Workspace("terraform", path.join(home, "work"), env).write(CONFIGURATION);
  await tf.mustRun("init");

  await fleet.push(declared({ "drover/release": "true" }));
  expect(await tf.apply()).toMatchObject({ code: 0, errors: [] });
  await fleet.push({ "web.yaml": null });
  expect(await ownerType()).toBe("terraform");

  await fleet.push(declared({ "drover/adopt": "true" }));
  await tf.mustRun("state", "rm", "drover_machine.web");
  expect(await tf.write("").apply()).toMatchObject({ code: 0, errors: [] });
  expect([await ownerType(), await fleet.lives()]).toEqual(["source", lives]);
});
