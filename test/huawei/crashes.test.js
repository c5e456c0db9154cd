// drover is killed just after the cloud has carried out a call, before it hears the reply.
import { expect, test } from "vitest";
import { ACCOUNT, FakeHuawei } from "./fake/cloud.js";
import { cloudWithNamesake, everything } from "./others.js";
import { cloudWorld } from "./world.js";

/** The new process is back before the lists show what the old one made. */
const SETTINGS = { stepMs: 200, buildSteps: 3, listLagMs: 450 };

const countsIn = (inventory) =>
  Object.fromEntries(Object.entries(inventory).map(([sort, { length }]) => [sort, length]));

/** Builds everything and deletes it again, with a crash at the same place in each. Resolves to which crashed. */
async function life(others, crashAt) {
  const cloud = new FakeHuawei({ ...SETTINGS, clock: others.clock });
  cloud.copy(others);
  const theirs = cloud.inventory();
  const world = await cloudWorld({ cloud });
  const doubledOnce = new Set();
  const phase = async (run) => {
    const start = cloud.calls.length;
    let crashed = false;
    cloud.onCall = ({ route }) => {
      if (route.startsWith("POST"))
        for (const [sort, items] of Object.entries(cloud.everything()))
          if (items.length > 2 * theirs[sort].length) doubledOnce.add(sort);
      if (cloud.calls.length - start !== crashAt) return;
      crashed = true;
      world.environment.clock.kill();
    };
    await run();
    return crashed;
  };
  const inCreation = await phase(async () => {
    await world.apply(everything({ identity: "ours" }));
    await world.until(() => world.get("Cluster", "prod").status.members === 1);
    await world.untilReady();
  });
  const doubled = Object.fromEntries(Object.entries(countsIn(theirs)).map(([sort, count]) => [sort, 2 * count]));
  expect(countsIn(cloud.inventory()), `after a crash at call ${crashAt} of creation`).toEqual(doubled);
  const inTeardown = await phase(() => world.deleteAll());
  expect(cloud.inventory(), `after a crash at call ${crashAt} of teardown`).toEqual(theirs);
  expect([...doubledOnce], `at some time after a crash at call ${crashAt}`).toEqual([]);
  expect(world.errors).toEqual([]);
  expect(world.all("ClusterPart")).toEqual([]);
  expect(JSON.stringify(world.database.history)).not.toContain(ACCOUNT.secretKey);
  return { inCreation, inTeardown };
}

test("after a crash at each call in turn, in creation and in teardown, nothing is doubled, left over or taken from others", async () => {
  const others = await cloudWithNamesake(SETTINGS);
  expect(Object.keys(others.inventory())).toHaveLength(16);
  const crashes = { inCreation: 0, inTeardown: 0 };
  for (let call = 1, goesOn = true; goesOn; call++) {
    const { inCreation, inTeardown } = await life(others, call);
    crashes.inCreation += inCreation;
    crashes.inTeardown += inTeardown;
    goesOn = inCreation || inTeardown;
  }
  expect(crashes.inCreation).toBeGreaterThan(50);
  expect(crashes.inTeardown).toBeGreaterThan(50);
}, 180_000);
