// What the patches of double-checks.js call.
import { sameJson } from "../../../src/resources/same-json.ts";

function frozen(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  for (const part of Object.values(value)) frozen(part);
  return Object.freeze(value);
}

export function watchShortcuts(world) {
  globalThis.shortcuts = {
    frozen,
    agree(what, short, long) {
      if (!sameJson(short, long))
        world.fail("shortcuts", `${what} is ${JSON.stringify(short)}, and should be ${JSON.stringify(long)}`);
      return true;
    },
  };
}
