import { execFile } from "node:child_process";
import { describe, expect, test } from "vitest";
import { PLANTED_BUGS } from "./planted-bugs.js";
import { PROMISES } from "./promises/index.js";

/** A pass says nothing about what never happened. */
const HARD_CASES = [
  "fault: crash after a write to the head",
  "fault: append stored, reply lost",
  "fault: driver event dropped",
  "fault: order or report repeated",
  "fault: database emptied",
  "fault: database older",
  "seen: append of a deposed leader refused",
  "seen: large damage approved and done",
  "seen: Machine Moved, live",
  "seen: Machine Moved, with a restart",
  "seen: Machine MoveFailed",
  "seen: Machine StartingAfresh",
  "seen: Machine TakenOver",
  "seen: Machine Restored",
];

/** Resolves to the outcome of each seed. */
function simulate(...parameters) {
  return new Promise((resolve, reject) =>
    execFile(process.execPath, ["test/simulation/simulate.js", "--json", ...parameters], (_, stdout, stderr) =>
      stdout ? resolve(JSON.parse(stdout)) : reject(new Error(stderr)),
    ),
  );
}

test("seeds keep every promise through the hard cases, and each replays exactly in another process", async () => {
  const outcomes = await simulate("0-59");
  expect(outcomes.flatMap(({ seed, violation }) => (violation ? { seed, ...violation } : []))).toEqual([]);
  expect(outcomes.flatMap(({ counts }) => Object.keys(counts))).toEqual(expect.arrayContaining(HARD_CASES));
  expect(new Set(outcomes.map(({ traceHash }) => traceHash)).size).toBe(outcomes.length);
  expect(await simulate("59", "31", "7")).toEqual([outcomes[59], outcomes[31], outcomes[7]]);
}, 180_000);

describe("planted bugs", { timeout: 180_000 }, () => {
  test("there is one against each promise", () => {
    expect(PLANTED_BUGS.map(({ promise }) => promise)).toEqual(expect.arrayContaining(Object.keys(PROMISES)));
  });

  test.each(PLANTED_BUGS)("$name is caught by $promise", async ({ name, promise }) => {
    const outcomes = await simulate("--plant", name, "0-199");
    expect(outcomes.at(-1).violation?.promise).toBe(promise);
  });

  test("a failing seed fails alike when it is run alone", async () => {
    const planted = ["--plant", PLANTED_BUGS[0].name];
    const failed = (await simulate(...planted, "0-199")).at(-1);
    expect(await simulate(...planted, String(failed.seed))).toEqual([failed]);
  });
});
