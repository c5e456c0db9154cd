// Pure: the prior state and the configuration in, the planned state out.
import { changesThat, inPriorSpelling, meansSame } from "./compare.ts";
import { manifestOf, titleOf } from "./objects.ts";
import { warning } from "./plugin/diagnostics.ts";
import { UNKNOWN, type Value, type Values } from "./plugin/encoding.ts";
import type { Diagnostic, Path } from "./plugin/messages.ts";
import { diagnose, pathTo, showPath } from "./problems.ts";
import type { ResourceType } from "./schema/resource-type.ts";
import { childOf, withDefaults } from "./values.ts";

export interface PlannedChange {
  state: Values;
  replaceFor?: Path[];
  diagnostics?: Diagnostic[];
}

/** What the kind refuses outright, such as a disk that would shrink. While a value is unknown, nobody can say. */
function refusals(type: ResourceType, prior: Values, next: Values): Diagnostic[] {
  const [before, after] = [prior, next].map((values) => type.kind.spec.safeParse(manifestOf(type, values).spec).data);
  const problems = (before && after && type.kind.checkChange?.(before, after)) || [];
  return problems.map((problem) => diagnose(`Cannot change ${titleOf(type, prior)}`, type.declared, problem));
}

function restartWarnings(type: ResourceType, prior: Values, next: Values): Diagnostic[] {
  return changesThat("restart", type.spec, prior, next).map((fields) => {
    const path = pathTo(type.spec, fields);
    const detail = `Changing ${showPath(path)} of ${titleOf(type, prior)} restarts the machines concerned.`;
    return warning("This change restarts machines", detail, path);
  });
}

/** Annotations in drover's own name are orders, such as the approval of a rollout. */
function givesOrder(prior: Values, next: Values): boolean {
  if (next.annotations === UNKNOWN) return true;
  return Object.entries(next.annotations ?? {}).some(
    ([key, value]) => key.startsWith("drover/") && value !== childOf(prior.annotations, key),
  );
}

export function planChange(
  type: ResourceType,
  prior: Values | null,
  config: Values,
  { owner, destroying }: { owner: Value; destroying: boolean },
): PlannedChange {
  const wanted = withDefaults(type.declared, config);
  const settled: Values = { owner, timeouts: childOf(config, "timeouts") };
  if (!prior) return { state: { ...wanted, ...settled, id: UNKNOWN, uid: UNKNOWN, status: UNKNOWN } };

  const state: Values = { ...prior, ...inPriorSpelling(type.declared, prior, wanted), ...settled };
  const replaceFor = changesThat("immutable", type.declared, prior, state).map((path) => pathTo(type.declared, path));
  if (replaceFor.length > 0) return { state, replaceFor };
  // A change to labels, notes or timeouts gives the object nothing to act on. Any other may alter any part of its status,
  // and so does calling off an unfinished destroy.
  if (!destroying && meansSame(type.spec, prior, state) && !givesOrder(prior, state)) return { state };
  const diagnostics = [...refusals(type, prior, state), ...restartWarnings(type, prior, state)];
  return { state: { ...state, status: UNKNOWN }, diagnostics };
}
