// Several sources, and objects that pass between owners.
import { mkdirSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Machine, Source } from "../../src/resources/registry.ts";
import { makeRepository } from "../support/git.js";
import { BASE, startFleet } from "../support/git-fleet.js";
import { attachments, machine, machineClass, manifest } from "../support/manifests.js";
import { until } from "../support/server.js";

const web = (annotation) =>
  machine("web", attachments, { annotations: annotation && { [`drover/${annotation}`]: "true" } });

/** The Source `default` has the machine `web`. The Source `team` has one of its own in the namespace `team`. */
async function twoSources(spec) {
  const fleet = await startFleet({ ...BASE, "web.yaml": [web()] });
  mkdirSync(path.join(fleet.folder, "team"));
  const repository = makeRepository(path.join(fleet.folder, "team"));
  const declareTeam = (fields) =>
    fleet.client.apply([manifest("Source", "team", { url: repository.bare, interval: "1h", ...fields })]);
  const pushTeam = (files) => repository.push(files) && fleet.sync("team");
  await declareTeam(spec);
  await pushTeam({ "own.yaml": [machine("own", {}, { namespace: "team" })] });
  await fleet.running("own", "web");
  const ownerIs = (type, name) =>
    until(
      async () =>
        expect((await fleet.client.get(Machine, { name: "web" })).metadata.owner).toEqual(
          type && expect.objectContaining({ type, ...(name && { name }) }),
        ) ?? true,
    );
  return { fleet, declareTeam, pushTeam, ownerIs, lives: await fleet.lives() };
}

describe("a machine is not touched when it passes", () => {
  let fleet, pushTeam, ownerIs, lives;
  beforeAll(async () => {
    ({ fleet, pushTeam, ownerIs, lives } = await twoSources());
  }, 30_000);
  const giver = (declared) => fleet.push({ "web.yaml": declared ? [declared] : null });
  const taker = (declared) => pushTeam({ "web.yaml": declared ? [declared] : null });
  const andBack = async () => {
    await giver(web("adopt"));
    await taker();
    await giver(web());
    await ownerIs("source", "default");
    expect(await fleet.lives()).toEqual(lives);
  };

  test("to a source that adopts it first", async () => {
    await taker(web("adopt"));
    expect((await giver()).reason).toBe("Applied");
    await ownerIs("source", "team");
    await andBack();
  });

  test("from a source that releases it first", async () => {
    await giver(web("release"));
    await ownerIs();
    await taker(web());
    await giver();
    await ownerIs("source", "team");
    await andBack();
  });

  test("to a source whose commit waits for it, even across a crash", async () => {
    expect((await taker(web())).message).toMatch(
      /web.yaml:2:\d+: Machine web: is owned by Source default \(web.yaml\).*drover\/adopt/,
    );
    await fleet.start();
    await giver();
    await ownerIs("source", "team");
    await andBack();
  });

  test("back to a source that never stopped declaring it", async () => {
    await taker(web("adopt"));
    await taker();
    await ownerIs("source", "default");
    expect(await fleet.lives()).toEqual(lives);
  });

  test.each([
    ["the API", { adopt: true }, ["api"]],
    ["a Terraform configuration", { adopt: true, terraform: "stack" }, ["terraform", "stack"]],
  ])("to %s and back", async (_, query, owner) => {
    await fleet.client.replace(Machine, web(), query);
    await giver();
    await ownerIs(...owner);
    await giver(web("adopt"));
    await giver(web());
    await ownerIs("source", "default");
    expect(await fleet.lives()).toEqual(lives);
  });

  test("while a manifest that is released keeps no later owner from deleting it", async () => {
    await giver(web("release"));
    await taker(web());
    await taker();
    await fleet.running("own");
  });
});

test("a confined source can neither write, adopt, claim nor prune beyond its bounds", async () => {
  const { fleet, declareTeam, pushTeam, lives } = await twoSources({ namespaces: ["team"] });
  const { errors } = await pushTeam({ "x.yaml": [web("adopt"), machineClass("huge")] });
  expect(errors).toEqual([
    expect.stringMatching(/^x.yaml:2:1: Machine web: is not allowed: Source team is confined to the namespaces team$/),
    expect.stringMatching(/^x.yaml:4:1: MachineClass huge: is not allowed/),
  ]);
  expect((await pushTeam({ "x.yaml": [web("release")] })).reason).toBe("Applied");
  expect(await fleet.lives()).toEqual(lives);
  await pushTeam({ "x.yaml": [web()] });
  await fleet.push({ "web.yaml": null });
  await fleet.running("own");

  await declareTeam({ namespaces: ["team"], kinds: ["MachineClass"] });
  expect((await pushTeam({ "x.yaml": [machineClass("huge")] })).errors).toEqual([
    expect.stringMatching(/^own.yaml:.*the kinds MachineClass$/),
  ]);
  expect((await pushTeam({ "own.yaml": null })).reason).toBe("Applied");
  expect(await fleet.lives()).toEqual({ own: lives.own });
  await fleet.client.delete(Source, { name: "team" });
  await until(async () => !(await fleet.client.find(Source, { name: "team" })));
  await declareTeam({ url: "/nowhere" });
  expect((await fleet.client.history("team")).items).toEqual([]);
});

test("a manifest that one commit moves between two sources' paths is handed over, whichever looks first", async () => {
  const files = { "a/base.yaml": BASE["base.yaml"], "a/web.yaml": [web()], "b/own.yaml": [machine("own")] };
  const fleet = await startFleet(files, ["--path", "a"]);
  await fleet.client.apply([manifest("Source", "team", { url: fleet.repository.bare, path: "b", interval: "1h" })]);
  await fleet.running("own", "web");
  const lives = await fleet.lives();
  for (const [owner, moved] of [
    ["team", { "a/web.yaml": null, "b/web.yaml": [web()] }],
    ["default", { "b/web.yaml": null, "a/web.yaml": [web()] }],
  ]) {
    await fleet.server.drover(["suspend", "team"]);
    fleet.repository.push(moved);
    await fleet.sync();
    await fleet.server.drover(["resume", "team"]);
    await until(async () => (await fleet.client.get(Machine, { name: "web" })).metadata.owner?.name === owner);
    expect(await fleet.lives()).toEqual(lives);
  }
});
