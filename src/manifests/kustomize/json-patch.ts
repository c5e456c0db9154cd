// RFC 6902, on documents that know their places. The libraries for it work on plain values, and would lose those.
import { sameJson } from "../../resources/same-json.ts";
import { textOf } from "../yaml/scalars.ts";
import { childOf, PatchFault, plain, type Traced, withField } from "./traced.ts";

const OPERATIONS = ["add", "remove", "replace", "move", "copy", "test"];
/** A copy can double a document, so a short patch could otherwise ask for any size. */
const MOST_COPIES = 8;

export function stepsOfPointer(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function pointerIn(operation: Traced, key: string): string[] {
  const pointer = textOf(childOf(operation, key)?.scalar);
  if (pointer?.startsWith("/")) return stepsOfPointer(pointer);
  throw new PatchFault(childOf(operation, key) ?? operation, `${key} must start with /, such as /spec/power`);
}

/** With `value` at the path, or nothing. In a list it takes the place of `replaces` items. Undefined if there is no such place. */
function changed(
  holder: Traced,
  [step = "", ...rest]: string[],
  value: Traced | undefined,
  replaces: number,
): Traced | undefined {
  const child = childOf(holder, step);
  const inner = rest.length > 0 ? child && changed(child, rest, value, replaces) : value;
  if (rest.length > 0 && !inner) return undefined;
  if (holder.fields) return child || inner ? withField(holder, step, inner) : undefined;
  const { items, place } = holder;
  const isEnd = replaces === 0 && (step === "-" || step === String(items?.length));
  if (!items || !(child || isEnd)) return undefined;
  const index = child ? Number(step) : items.length;
  return { place, items: items.toSpliced(index, rest.length > 0 ? 1 : replaces, ...(inner ? [inner] : [])) };
}

function perform(document: Traced, operation: Traced, subject: string): Traced {
  const op = textOf(childOf(operation, "op")?.scalar) ?? "";
  if (!OPERATIONS.includes(op)) throw new PatchFault(operation, `op must be one of ${OPERATIONS.join(", ")}`);
  const missing = (key: string): never => {
    throw new PatchFault(
      childOf(operation, key) ?? operation,
      `${subject}: ${key} leads to nothing that ${op} can work on`,
    );
  };
  const at = (key: string): Traced =>
    pointerIn(operation, key).reduce<Traced | undefined>(childOf, document) ?? missing(key);
  const path = pointerIn(operation, "path");
  if (op === "remove") return changed(document, path, undefined, 1) ?? missing("path");
  const value = op === "move" || op === "copy" ? at("from") : childOf(operation, "value");
  if (!value) throw new PatchFault(operation, `${op} needs a value`);
  if (op === "test") {
    if (sameJson(plain(at("path")), plain(value))) return document;
    throw new PatchFault(operation, `${subject}: the test fails`);
  }
  const rest = op === "move" ? (changed(document, pointerIn(operation, "from"), undefined, 1) as Traced) : document;
  // As in kustomize, replace also sets a field that is not there.
  return changed(rest, path, value, op === "replace" ? 1 : 0) ?? missing("path");
}

/** `change` is given the annotations if there are any. */
function withAnnotations(document: Traced, change: (annotations?: Traced) => Traced | undefined): Traced {
  const metadata = childOf(document, "metadata");
  if (!metadata?.fields) return document;
  return withField(document, "metadata", withField(metadata, "annotations", change(childOf(metadata, "annotations"))));
}

/** `subject` names the document in errors. `growth` counts the copies made in it. */
export function patched(document: Traced, operations: Traced[], subject: string, growth: { copies: number }): Traced {
  // kustomize keeps notes of its own there while it builds, and patches count on the mapping being there.
  const annotated = withAnnotations(document, (own) =>
    own && own.scalar !== null ? own : { place: document.place, fields: new Map() },
  );
  const result = operations.reduce((before, operation) => {
    if (childOf(operation, "op")?.scalar === "copy" && ++growth.copies > MOST_COPIES)
      throw new PatchFault(operation, `${subject}: a document takes at most ${MOST_COPIES} copy operations`);
    return perform(before, operation, subject);
  }, annotated);
  return withAnnotations(result, (own) => (own?.fields?.size === 0 ? undefined : own));
}
