import { randomUUID } from "node:crypto";

/** Randomness that shapes state, injected so that a seed can replay it. Keys and tokens never come from here. */
export interface Random {
  uuid(): string;
  /** At least 0 and less than 1. */
  fraction(): number;
}

export const systemRandom: Random = {
  // randomUUID() returns a rope of pieces, which costs several times the memory of the flat string.
  uuid: () => randomUUID().normalize(),
  fraction: () => Math.random(),
};
