import { expect, test } from "vitest";
import { runKills } from "./kills/run.js";

test("SIGKILL of server and agents under load loses no acknowledged write, splits no commit and doubles no guest", async () => {
  const { kills, ofServer, acknowledged } = await runKills({ kills: 6, seed: 1 });
  expect([ofServer > 0, ofServer < kills, acknowledged > 0]).toEqual([true, true, true]);
});
