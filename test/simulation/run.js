// One seed: a fleet, a stretch of traffic and faults, and then peace, in which everything must come to rest.
import { PROMISES } from "./promises/index.js";
import { comeToRest, countTimers } from "./rest.js";
import { situations } from "./situations.js";
import { COMMITS, pushFirstCommits } from "./traffic/commits.js";
import { FAULTS, LEADER_FAULTS } from "./traffic/faults.js";
import { declareMissingSources, OPERATIONS } from "./traffic/operator.js";
import { watchShortcuts } from "./world/shortcuts.js";
import { World } from "./world/world.js";

const ACTIONS = 45;

/** Each seed leaves some actions out and leans on others, which reaches further than an even mix does. */
function mixOf({ dice, settings }) {
  const faultiness = dice.pick([0.3, 1, 1, 2]);
  return [
    ["did", COMMITS, 1],
    ["did", OPERATIONS, 0.8],
    ["fault", FAULTS, faultiness],
    ["fault", LEADER_FAULTS, settings.isShared ? 1 : 0],
  ].flatMap(([sort, actions, share]) =>
    Object.entries(actions).map(([name, [weight, act]]) => [
      { name: `${sort}: ${name}`, act },
      weight * share * dice.pick([0, 1, 1, 1, 3]),
    ]),
  );
}

/** Often only a few tasks, so that the next action meets work that is half done. */
async function pause(world) {
  const { dice, settings, record, sites } = world;
  const isCopying = () => sites.some((site) => site.isCopying);
  if (record.all("MachinePool").some(({ status }) => status.drain) && !isCopying())
    await world.run(1000, 60, isCopying);
  if (isCopying() && dice.chance(0.7)) return world.run(1000, dice.between(1, 20));
  const spans = [
    [() => world.run(1000, dice.between(1, 12)), 3],
    [() => world.run(2000, dice.between(10, 80)), 4],
    [() => world.run(3000), 3],
    [() => world.run(settings.graceMs * 1.3), 0.8],
    [() => world.run(settings.graceMs * 7), 0.1],
  ];
  return dice.weighted(spans)();
}

async function live(world) {
  const { dice } = world;
  await world.run(3000);
  declareMissingSources(world);
  await world.run(3000);
  const timersWhenEmpty = countTimers(world);
  Object.assign(world.settings, {
    losesStore: !world.settings.isShared && dice.chance(0.25),
    repeats: dice.chance(0.5),
  });
  pushFirstCommits(world);
  await world.run(dice.pick([0, 5000, 5000]));
  const mix = mixOf(world);
  for (let left = ACTIONS; left > 0 && !world.violation; left--) {
    const { name, act } = dice.weighted(mix);
    if (act(world) !== false) world.count(name);
    await pause(world);
    if (dice.chance(0.3)) declareMissingSources(world);
  }
  if (!world.violation) await comeToRest(world, timersWhenEmpty);
}

/** Resolves to `{ seed, violation, traceHash, steps, counts }`. `print` is given each line of the trace. */
export async function runSeed(seed, print) {
  const world = new World(seed, { ...PROMISES, situations }, print);
  watchShortcuts(world);
  const surprised = (error) => world.fail("no surprise", error.stack);
  process.on("unhandledRejection", surprised).on("uncaughtException", surprised);
  await live(world).catch(surprised);
  process.off("unhandledRejection", surprised).off("uncaughtException", surprised);
  const { violation, traceHash, steps, counts } = world;
  return { seed, violation, traceHash, steps, counts };
}
