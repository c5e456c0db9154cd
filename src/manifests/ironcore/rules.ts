// The vocabulary that the dialect is declared in. Each field has a rule, so none can be dropped by oversight.

import type { FieldProblem } from "../../resources/kind.ts";
import { quoted } from "../../resources/manifest.ts";
import { valueAt } from "../../resources/sensitive.ts";
import { suggestion } from "../../resources/suggest.ts";
import type { Path } from "../yaml/document.ts";
import { isFields, textOf } from "../yaml/scalars.ts";

/** A value of the written document, where it stands there, and the part of the native one that it belongs to. */
export interface At {
  /** Undefined if the field is absent. Null only in a patch, where it removes the field. */
  value: unknown;
  from: Path;
  into: Path;
}

export interface Origin {
  native: Path;
  written: Path;
  isSet: boolean;
}

export type Rule = (at: At, out: Translation) => void;

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}

export class Translation {
  readonly document: Record<string, unknown> = {};
  /** Also of the fields that are absent, so that one which is required can be asked for by its own name. */
  readonly origins: Origin[] = [];
  /** With paths in the written document. */
  readonly problems: FieldProblem[] = [];
  readonly isPatch: boolean;

  constructor(isPatch: boolean) {
    this.isPatch = isPatch;
  }

  set(native: Path, value: unknown, written: Path): void {
    this.origins.push({ native, written, isSet: value !== undefined });
    if (value === undefined) return;
    let holder = this.document;
    for (const step of native.slice(0, -1)) {
      holder[step] ??= {};
      // What was written in its place is refused later.
      if (!isFields(holder[step]) && !Array.isArray(holder[step])) return;
      holder = holder[step] as Record<string, unknown>;
    }
    holder[native.at(-1) as string] = value;
  }

  refuse(path: Path, message: string): void {
    this.problems.push({ path, message });
  }

  /** Where a field of the native document stands in the written one, or would. */
  writtenPath(native: Path): Path {
    const rank = (origin: Origin): number => origin.native.length * 2 + Number(origin.isSet);
    const best = this.origins
      .filter((origin) => startsWith(native, origin.native))
      .reduce<Origin | undefined>((one, other) => (one && rank(one) >= rank(other) ? one : other), undefined);
    return best ? [...best.written, ...native.slice(best.native.length)] : native;
  }
}

export function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null;
}

/** The field is native as it is, under this path. */
export function to(...path: Path): Rule {
  return ({ value, from, into }, out) => out.set([...into, ...path], value, from);
}

/** A mapping whose fields belong to the native mapping that is at hand. */
export function fields(rules: Record<string, Rule>): Rule {
  return ({ value, from, into }, out) => {
    if (isGiven(value) && !isFields(value)) return out.refuse(from, "must be a mapping");
    const given = isFields(value) ? value : {};
    for (const key of new Set([...Object.keys(given), ...Object.keys(rules)])) {
      // Go reads an empty text as a field that is not there.
      const inner = value === null || given[key] === "" ? null : given[key];
      const at = { value: inner === null && !out.isPatch ? undefined : inner, from: [...from, key], into };
      if (Object.hasOwn(rules, key)) rules[key]?.(at, out);
      else if (key === "$patch" && out.isPatch) to(key)(at, out);
      else out.refuse(at.from, `unknown field ${quoted(key)}${suggestion(key, Object.keys(rules))}`);
    }
  };
}

/** The field becomes a native mapping of this name. */
export function within(name: string, rule: Rule): Rule {
  return ({ value, from, into: above }, out) => {
    const into = [...above, name];
    out.set(into, isGiven(value) ? (valueAt(out.document, into) ?? {}) : value, from);
    if (value !== null) rule({ value, from, into }, out);
  };
}

/** The field becomes a native list of this name, item for item. */
export function each(name: string, rule: Rule): Rule {
  return ({ value, from, into }, out) => {
    if (!Array.isArray(value)) return to(name)({ value, from, into }, out);
    out.set([...into, name], [], from);
    value.forEach((item, index) => {
      const at = { value: item, from: [...from, index], into: [...into, name, index] };
      out.set(at.into, item === null ? null : {}, at.from);
      if (item !== null) rule(at, out);
    });
  };
}

export function all(...rules: Rule[]): Rule {
  return (at, out) => {
    for (const rule of rules) rule(at, out);
  };
}

/** Runs the rule only for a field that is there. */
export function ifGiven(rule: Rule): Rule {
  return (at, out) => (isGiven(at.value) ? rule(at, out) : undefined);
}

/** Gives a native field a value unless the rules before have. */
export function otherwise(path: Path, value: unknown, written: Path = []): Rule {
  return ifGiven(({ from, into }, out) => {
    const native = [...into, ...path];
    if (!isGiven(valueAt(out.document, native))) out.set(native, value, [...from, ...written]);
  });
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isFields(value)
    ? Object.values(value).every(isEmpty)
    : !isGiven(value) || /^(false)?$/.test(textOf(value) ?? "-");
}

/** A field whose effect drover cannot give. Left empty, it asks for none. */
export function refused(why: string): Rule {
  return ({ value, from }, out) => (isEmpty(value) ? undefined : out.refuse(from, `is not supported: ${why}`));
}

/** A field that drover can honour with these values only, which need no native field. */
export function only(values: string[], why: string): Rule {
  return (at, out) => (values.includes(textOf(at.value) ?? "-") ? undefined : refused(why)(at, out));
}

/** Written by an API server, and so present in what was exported from one. */
export const serverWritten: Rule = () => {};

/** `{ name: x }`, which natively is `x`. */
export function nameTo(...path: Path): Rule {
  return all(
    fields({ name: to(...path) }),
    ifGiven(({ value, from }, out) => {
      if (isFields(value) && !isGiven(value.name) && !out.isPatch) out.refuse([...from, "name"], "is required");
    }),
  );
}

/** At most one of the fields may be there. */
export function oneOf(...names: string[]): Rule {
  return ({ value, from }, out) => {
    const [first, second] = names.filter((name) => isFields(value) && isGiven(value[name]));
    if (second) out.refuse([...from, second], `cannot be set together with ${first}`);
  };
}
