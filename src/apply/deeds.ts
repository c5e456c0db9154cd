// Puts a write into words for the audit trail: one record however many objects, with names of fields but no values.
import type { Deed } from "../resources/audit.ts";
import { describeOwner, idOf } from "../resources/object.ts";
import { sameJson } from "../resources/same-json.ts";
import { fieldChanges } from "./diff.ts";
import type { Author, Step } from "./steps.ts";

const OBJECTS_NAMED = 20;
/** From the gravest, since only the first objects are named. */
const ACTIONS = ["delete", "replace", "update", "release", "create"] as const;

function* manner({ owner }: Author, steps: readonly Step[]): Iterable<string> {
  if (owner.type === "terraform") yield `as ${describeOwner(owner)}`;
  if (steps.some(({ forced }) => forced)) yield "by force";
  if (steps.some(({ before, owner: after }) => before?.metadata.owner && !sameJson(before.metadata.owner, after)))
    yield "by adoption";
}

/** `delete 1, create 2: Machine/default/old, Machine/default/a, Machine/default/b` */
export function describeSteps(steps: readonly Step[]): string {
  const groups = new Map<Step["action"], { count: number; ids: string[] }>(
    ACTIONS.map((action) => [action, { count: 0, ids: [] }]),
  );
  for (const { action, ref } of steps) {
    const group = groups.get(action);
    if (group && group.count++ < OBJECTS_NAMED) group.ids.push(idOf(ref));
  }
  const counts = [...groups].flatMap(([action, { count }]) => (count > 0 ? `${action} ${count}` : []));
  const named = [...groups.values()].flatMap(({ ids }) => ids).slice(0, OBJECTS_NAMED);
  return `${counts.join(", ")}: ${named.join(", ")}${steps.length > named.length ? ", ..." : ""}`;
}

export function deedOf(author: Author, steps: readonly Step[]): Deed {
  const by = author.by ?? describeOwner(author.owner);
  const notes = [...manner(author, steps)];
  const [step] = steps;
  if (!step || steps.length > 1)
    return { by, action: "apply", object: "", detail: [...notes, describeSteps(steps)].join("; ") };
  const { action, ref, before, manifest } = step;
  const fields = before && manifest ? fieldChanges(before, manifest).map(({ path }) => path) : [];
  if (fields.length > 0) notes.push(fields.join(", "));
  return { by, action, object: idOf(ref), detail: notes.join("; ") };
}
