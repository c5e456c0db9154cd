// What must hold for every kind. test/system/terraform-kinds.test.js takes the same samples through the real programs.
import { expect, test } from "vitest";
import { planChange } from "../../provider/plan.ts";
import { UNKNOWN } from "../../provider/plugin/encoding.ts";
import { resourceTypeOf } from "../../provider/schema/resource-type.ts";
import { validateResource } from "../../provider/validate.ts";
import { KINDS } from "../../src/resources/registry.ts";
import { inSnakeCase, samples } from "../support/terraform-samples.js";

const OURS = { owner: "us", destroying: false };
const SAMPLES = samples({
  repository: "https://git.example/fleet.git",
  webhook: "https://chat.example/hook",
  cloud: "http://127.0.0.1:9",
});

/** The value with each of its parts in turn unknown, and the path to that part. */
function withOneUnknown(value) {
  return Object.entries(typeof value === "object" ? value : {}).flatMap(([key, inner]) =>
    [[UNKNOWN, []], ...withOneUnknown(inner)].map(([part, path]) => [
      Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: part }),
      [key, ...path],
    ]),
  );
}

test("every kind has a sample in test/support/terraform-samples.js", () => {
  expect(Object.keys(SAMPLES).sort()).toEqual(KINDS.map(({ kind }) => kind).sort());
});

test.each(KINDS)("any part of a $kind may be unknown, and stays so in the plan", (kind) => {
  const type = resourceTypeOf(kind);
  const configs = SAMPLES[kind.kind].map((spec) => ({ name: "it", annotations: { a: "b" }, ...inSnakeCase(spec) }));
  const { state: prior } = planChange(type, null, configs[0], OURS);
  for (const [config, path] of configs.flatMap(withOneUnknown)) {
    const { state, diagnostics = [] } = planChange(type, prior, config, OURS);
    const errors = [...validateResource(type, config), ...diagnostics].filter(({ severity }) => severity === "error");
    expect(errors, path.join(".")).toEqual([]);
    expect(state).toHaveProperty(path, UNKNOWN);
  }
});
