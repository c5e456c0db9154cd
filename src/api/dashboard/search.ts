// Finds the objects of a kind that a list asks for, in slices.
import type { Place } from "../../resources/dashboard.ts";
import type { Kind } from "../../resources/kind.ts";
import { conditionOf, keyOf, parseId, type Resource } from "../../resources/object.ts";
import { MachinePool } from "../../resources/registry.ts";
import { redact } from "../../resources/sensitive.ts";
import { forEachSliced } from "../../runtime/clock.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { prepareOrder, sortedKeys } from "../key-order.ts";
import { maySee } from "../reach.ts";
import { add } from "./census.ts";
import { stateWordOf, toneOf } from "./listed.ts";
import { matcherFor, type Sight } from "./sight.ts";

/** Held by way of the census, so that they are dropped when the last page closes. */
const textsKeptWith = rememberFor((_census: object) => new WeakMap<Resource, string>());

function searchTextOf(kind: Kind, object: Resource): string {
  const labels = Object.entries(object.metadata.labels ?? {}).map((pair) => pair.join("="));
  const cells = Object.values(kind.columns(redact(object) as never));
  return [keyOf(object.metadata), ...labels, ...cells, conditionOf(object, "Ready")?.reason].join(" ").toLowerCase();
}

function belongingTo(id: string): (object: Resource) => boolean {
  const { kind, name, namespace } = parseId(id);
  if (kind === MachinePool.kind) return ({ status }) => (status as { pool?: string }).pool === name;
  return ({ metadata: { owner, namespace: own } }) =>
    owner?.type === "parent" && owner.kind === kind && owner.name === name && own === namespace;
}

/** Those in trouble come first, and otherwise they go by name. `states` counts those of other states too. */
export async function search(
  { clock, store: { durable }, census, caller }: Sight,
  kind: Kind,
  place: Omit<Place, "path">,
): Promise<{ found: Resource[]; states: Map<string, number> }> {
  const [matches, belongs] = [matcherFor(place.search), place.of ? belongingTo(place.of) : undefined];
  const texts = textsKeptWith(census);
  const textOf = (object: Resource): string =>
    texts.get(object) ?? (texts.set(object, searchTextOf(kind, object)).get(object) as string);
  const states = new Map<string, number>();
  const [troubled, others]: [Resource[], Resource[]] = [[], []];
  await prepareOrder(durable, kind);
  await forEachSliced(clock, sortedKeys(durable, kind), (key) => {
    const object = durable.get(kind, key);
    if (!object || !maySee(caller, object) || belongs?.(object) === false || matches?.(textOf(object)) === false)
      return;
    const [state, tone] = [stateWordOf(object), toneOf(object)];
    add(states, state, 1);
    if (!place.state || state === place.state) (tone === "bad" || tone === "warn" ? troubled : others).push(object);
  });
  return { found: troubled.concat(others), states };
}
