import { readManifest } from "../../../src/resources/manifest.ts";

/**
 * Asks the server something without waiting for the answer, as one of many clients does. `intent` says what the promises
 * should allow because of it. A client whose answer is lost asks again.
 */
export function request(world, intent, call) {
  const { server, dice } = world;
  if (!server.isServing) return;
  world.note(`request ${intent.what}`);
  server.requests.add(intent);
  const answered = (answer) => {
    world.tell("onAnswer", intent, server);
    if (intent.shows) world.tell("onShown", intent.what, JSON.stringify(answer));
  };
  const refused = (error) => {
    world.note(`refused ${intent.what}: ${error.message}`);
    if (!error.reason) return world.fail("no surprise", error.stack);
    world.count(`seen: request refused as ${error.reason}`);
    world.tell("onShown", "an error", error.message);
  };
  (async () => call(server))()
    .then(answered, refused)
    .finally(() => server.requests.delete(intent));
  if (intent.versions && world.settings.repeats && dice.chance(0.2)) {
    world.mendLater(
      () => {
        world.count("fault: request repeated");
        request(world, { ...intent }, call);
      },
      dice.between(1, 3000),
    );
  }
}

export function authorOf({ force, adopt, untrusted, dryRun }) {
  return { owner: { type: "api" }, trusted: !untrusted, force, adopt, dryRun };
}

export function apply(world, versions, { dryRun } = {}) {
  const manifests = versions.map(({ document }) => readManifest(JSON.parse(JSON.stringify(document))).manifest);
  const what = `${dryRun ? "plan" : "apply"} ${versions.map(({ id, stamp }) => `${id}#${stamp}`)}`;
  const intent = { what, versions: dryRun ? undefined : versions, shows: true };
  request(world, intent, ({ plane }) => plane.writer.apply(manifests, authorOf({ ...versions[0], dryRun })));
}
