// What a resource or a patch becomes. What does not translate stays as it is.

import { API_VERSION } from "../../resources/object.ts";
import { sameJson } from "../../resources/same-json.ts";
import { valueAt } from "../../resources/sensitive.ts";
import { isInDialect } from "../ironcore/dialect.ts";
import { type Origin, startsWith, type Translation } from "../ironcore/rules.ts";
import { translate, translatePatch, WRITTEN_KINDS } from "../ironcore/translate.ts";
import { stepsOfPointer } from "../kustomize/json-patch.ts";
import { identityOf } from "../kustomize/targets.ts";
import { listIn } from "../recognize.ts";
import type { Path } from "../yaml/document.ts";
import { isFields, settleScalars, textOf } from "../yaml/scalars.ts";
import type { Rewrite, Rewritten } from "./rewrite.ts";

type Fields = Record<string, unknown>;

function moved(origins: Origin[], written: Path, native: Path): Origin[] {
  return origins.map((each) => ({
    ...each,
    written: [...written, ...each.written],
    native: [...native, ...each.native],
  }));
}

/** With each unquoted scalar as its field wants it, also in a patch that does not say its kind. */
function settled({ document }: Translation, kind: unknown): Fields {
  const { kind: _kind, ...fields } = settleScalars({ ...document, kind: WRITTEN_KINDS.get(kind)?.native });
  return Object.fromEntries(Object.keys(document).map((key) => [key, key === "kind" ? document.kind : fields[key]]));
}

/** A core Secret that no manifest names may be Kubernetes' own, and reads the same as it is. */
function isToConvert(value: unknown, secrets: ReadonlySet<string>): value is Fields {
  return isFields(value) && isInDialect(value) && (value.kind !== "Secret" || secrets.has(identityOf(value).name));
}

export function resourceRewrite(secrets: ReadonlySet<string>): Rewrite {
  const single: Rewrite = (value) => {
    const translation = isToConvert(value, secrets) && translate(value);
    if (!translation || translation.problems.length > 0) return undefined;
    return { value: settled(translation, (value as Fields).kind), origins: translation.origins };
  };
  return (value) => {
    const list = listIn(value);
    if (!list) return single(value);
    const results = list.items.map(single);
    // The other items would have to be written anew, without a schema to say which of their values are text.
    if (results.length === 0 || results.includes(undefined)) return undefined;
    const items = results.map((result) => result?.value);
    const origins = results.flatMap((result, index) =>
      moved(result?.origins ?? [], [...list.path, index], [...list.path, index]),
    );
    return { value: list.path.length === 0 ? items : { apiVersion: API_VERSION, kind: "List", items }, origins };
  };
}

function pathOf(pointer: unknown): Path {
  return stepsOfPointer(textOf(pointer) ?? "").map((step) =>
    step === "-" ? 0 : /^\d{1,3}$/.test(step) ? Number(step) : step,
  );
}

/** The native fields that stand for a written one with this value. It is translated as the only field of a patch. */
function counterparts(pointer: unknown, value: unknown, kind: unknown): Array<{ path: string; value: unknown }> {
  const written = pathOf(pointer);
  const patch = written.reduceRight(
    (inner, step) => (typeof step === "number" ? [...Array(step).fill({}), inner] : { [step]: inner }),
    value,
  );
  const translation = translatePatch(patch as Fields, kind);
  if (translation.problems.length > 0) return [];
  const origins = translation.origins.filter(({ isSet }) => isSet);
  const parts = origins.filter((origin) => startsWith(origin.written, written)).map(({ native }) => native);
  const outermost = parts.filter((path, index) => parts.findIndex((other) => startsWith(path, other)) === index);
  const document = settled(translation, kind);
  const appends = textOf(pointer)?.endsWith("/-");
  return (parts.length > 0 ? outermost : [nativeWithin(origins, written)])
    .map((path) => {
      const steps = path.map((step, index) =>
        appends && index === path.length - 1 && step === 0 ? "-" : String(step),
      );
      return {
        path: steps.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""),
        value: valueAt(document, path),
      };
    })
    .filter((each) => each.value !== undefined);
}

/** Of a field within a value that is native as it is. */
function nativeWithin(origins: Origin[], written: Path): Path {
  const holder = origins.findLast((origin) => startsWith(written, origin.written));
  return holder ? [...holder.native, ...written.slice(holder.written.length)] : written;
}

/** Undefined if the operation is not on a field of this kind. */
function nativeOperations(operation: Fields, kind: unknown): Fields[] | undefined {
  const { op, path, from, value = null } = operation;
  const targets = counterparts(path, value, kind);
  const sources = from === undefined ? [] : counterparts(from, null, kind);
  if (targets.length === 0 || (from !== undefined && sources.length !== targets.length)) return undefined;
  return targets.map((target, index) => {
    if (from !== undefined) return { op, from: sources[index]?.path, path: target.path };
    // Of several fields only one may be there, and a null stands for an absent one.
    if (op === "remove") return targets.length > 1 ? { op: "add", ...target } : { op, path: target.path };
    return { op, ...target };
  });
}

function operationsFor(operations: unknown[], kind: unknown): Rewritten | undefined {
  const results = operations.map((operation) => (isFields(operation) ? nativeOperations(operation, kind) : undefined));
  if (results.includes(undefined)) return undefined;
  const origins = results.map((_, index) => ({
    written: [index],
    native: [results.slice(0, index).flat().length],
    isSet: true,
  }));
  return { value: results.flat(), origins };
}

function mergeFor(patch: Fields, kind: unknown): Rewritten | undefined {
  const translation = translatePatch(patch, kind);
  return translation.problems.length > 0
    ? undefined
    : { value: settled(translation, kind), origins: translation.origins };
}

/** `kind` is that of the patch's target, if it names one. */
export function patchRewrite(kind: string | undefined, secrets: ReadonlySet<string>): Rewrite {
  return (value) => {
    if (isFields(value) && value.apiVersion !== undefined)
      return isToConvert(value, secrets) ? mergeFor(value, WRITTEN_KINDS.has(kind) ? kind : value.kind) : undefined;
    for (const each of WRITTEN_KINDS.keys()) {
      if (kind !== undefined && kind !== each) continue;
      const result = Array.isArray(value)
        ? operationsFor(value, each)
        : isFields(value)
          ? mergeFor(value, each)
          : undefined;
      if (result) return sameJson(result.value, settleScalars({ value }).value) ? undefined : result;
    }
    return undefined;
  };
}
