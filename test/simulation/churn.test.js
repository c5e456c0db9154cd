import { expect, test } from "vitest";
import { churn } from "./churn.js";

const SEEDS = Number(process.env.SEEDS ?? 15);
/** 980: a pending machine went on saying that room was kept for one that had been deleted. */
const ONCE_FAILED = [980];

test("store, controllers and agent give the same history twice from one seed", async () => {
  const history = await churn(7, 100);
  expect(history.length).toBeGreaterThan(50);
  expect(await churn(7, 100)).toEqual(history);
  expect(await churn(8, 100)).not.toEqual(history);
});

test.each([...Array(SEEDS).keys(), ...ONCE_FAILED])(
  "seed %i keeps the promises through crashes and failed writes",
  async (seed) => {
    expect(await churn(seed, 100)).not.toEqual([]);
  },
);
