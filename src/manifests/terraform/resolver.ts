// Works out the `${...}` in a Terraform JSON file, as far as the file alone decides them.
import { keyOf, type Named } from "../../resources/object.ts";
import type { FieldSchema } from "../../resources/schema.ts";
import { PROVIDER_NAME } from "../../resources/terraform-names.ts";
import { DEEPEST_NESTING, LARGEST_EXPANSION } from "../limits.ts";
import type { Path } from "../yaml/document.ts";
import { Unquoted } from "../yaml/scalars.ts";
import {
  fieldNamed,
  findField,
  isBlock,
  KINDS_BY_TYPE,
  resourceSchemaOf,
  toManifestValue,
  Unresolved,
} from "./names.ts";

/** An escape, a directive, or an expression, which may lack its end. */
const TEMPLATE_PART = /\$\$\{|%%\{|%\{|\$\{([^}]*)(\}?)/g;
const STEP = /\.([\w-]+)|\[(\d+)\]|\["([^"\\$%]*)"\]/g;
const REFERENCE = new RegExp(`^([a-z_][\\w-]*)((?:${STEP.source}){1,32})$`, "i");
const KNOWN_LATER = new Set(["status", "uid", "owner"]);
const FOREIGN_ROOTS = new Map([
  ["var", "it is a variable"],
  ["data", "it is a data source"],
  ["module", "it is a module's output"],
  ...["count", "each", "self", "path", "terraform"].map((root) => [root, "only Terraform knows it"] as const),
]);
/** What any value counts for besides its text. */
const VALUE_SIZE = 16;

function childOf(holder: unknown, key: string | number): unknown {
  const holds = (isBlock(holder) || (Array.isArray(holder) && /^\d+$/.test(`${key}`))) && Object.hasOwn(holder, key);
  return holds ? (holder as Record<string, unknown>)[key] : undefined;
}

/** Says what an expression is without repeating it: `${...}` may be a piece of a script, or of a secret. */
function describeUnsupported(expression: string): string {
  const [, called] = /^([a-z][\w:]{0,40})\(/.exec(expression) ?? [];
  if (called) return `cannot resolve ${called}(...): it is a function, which only Terraform runs`;
  const [start] = /^(?:var|local|data|module|drover_\w{1,40})\.[\w-]{1,128}/.exec(expression) ?? [];
  const subject = start ? `the expression that starts with ${start}` : "an expression";
  return `cannot resolve ${subject}: it is not a plain reference; write $\${ for a literal \${`;
}

export class Resolver {
  readonly #root: unknown;
  /** By path. An entry without a size is being worked out. */
  readonly #known = new Map<string, { value?: unknown; size?: number; fault?: unknown }>();
  /** Characters so far, with references written out. */
  #size = 0;
  #depth = 0;

  constructor(root: unknown) {
    this.#root = root;
  }

  get size(): number {
    return this.#size;
  }

  /** What stands at a path of the file, resolved and spelt as in a manifest. Throws Unresolved. */
  valueAt(path: Path, schema?: FieldSchema): unknown {
    const key = JSON.stringify(path);
    let entry = this.#known.get(key);
    if (!entry) {
      entry = {};
      this.#known.set(key, entry);
      const sizeBefore = this.#size;
      try {
        entry.value = toManifestValue(this.#evaluate(path.reduce(childOf, this.#root), path), schema, path);
      } catch (fault) {
        entry.fault = fault;
      }
      entry.size = this.#size - sizeBefore;
    } else if (entry.size === undefined) throw new Unresolved(path, "refers to itself, by a cycle of references");
    else if (!entry.fault) this.#grow(entry.size, path);
    if (entry.fault) throw entry.fault;
    return entry.value;
  }

  #grow(size: number, path: Path): void {
    this.#size += size;
    if (this.#size > LARGEST_EXPANSION)
      throw new Unresolved(path, `references expand it past ${LARGEST_EXPANSION} characters`);
  }

  #evaluate(value: unknown, path: Path): unknown {
    this.#grow(VALUE_SIZE + (typeof value === "string" ? value.length : 0), path);
    try {
      if (++this.#depth > DEEPEST_NESTING) throw new Unresolved(path, `references nest over ${DEEPEST_NESTING} deep`);
      if (typeof value === "string") return this.#template(value, path);
      if (Array.isArray(value)) return value.map((item, index) => this.#evaluate(item, [...path, index]));
      if (!isBlock(value)) return value;
      const entries = Object.entries(value);
      return Object.fromEntries(
        entries.map(([key, inner]) => [this.#text(key, [...path, key]), this.#evaluate(inner, [...path, key])]),
      );
    } finally {
      this.#depth--;
    }
  }

  /** A template that is one expression and nothing else has that expression's type. */
  #template(template: string, path: Path): unknown {
    const [, only] = /^\$\{([^}]*)\}$/.exec(template) ?? [];
    return only === undefined ? this.#text(template, path) : this.#expression(only.trim(), path);
  }

  #text(template: string, path: Path): string {
    return template.replace(TEMPLATE_PART, (part, expression: string | undefined, end: string) => {
      if (part === "%{") throw new Unresolved(path, "cannot resolve a %{ directive; write %%{ for a literal %{");
      if (expression === undefined) return part.slice(1);
      const value = this.#expression(end ? expression.trim() : "", path);
      if (value instanceof Unquoted) return value.text;
      if (value !== undefined && typeof value !== "object") return String(value);
      throw new Unresolved(path, `${expression.trim()} cannot stand inside text: it is unset, a list or a mapping`);
    });
  }

  #expression(expression: string, path: Path): unknown {
    const [, root, rest = ""] = REFERENCE.exec(expression) ?? [];
    if (!root || !(root.includes("_") || root === "local" || FOREIGN_ROOTS.has(root)))
      throw new Unresolved(path, describeUnsupported(expression));
    const refuse = (cause: string): Unresolved =>
      new Unresolved(path, `cannot resolve ${expression.slice(0, 200)}: ${cause}`);
    const [name = "", ...steps] = Array.from(rest.matchAll(STEP), ([, word, index, key]) => word ?? index ?? key ?? "");
    const kind = KINDS_BY_TYPE.get(root);
    if (!kind && root !== "local" && !root.startsWith(`${PROVIDER_NAME}_`))
      throw refuse(FOREIGN_ROOTS.get(root) ?? "it belongs to another provider");
    const base = root === "local" ? ["locals", name] : ["resource", root, name];
    if (base.reduce(childOf, this.#root) === undefined) throw refuse(`this file has no ${root}.${name}`);
    if (!kind) return this.#descend(this.valueAt(base), undefined, steps, refuse);

    const [attribute, ...below] = steps;
    if (attribute === undefined) throw refuse("it is a whole resource; refer to one of its attributes");
    if (KNOWN_LATER.has(attribute)) throw refuse("it is known only once the object exists");
    const resource = resourceSchemaOf(kind);
    const read = (wanted: string, further: string[] = []): unknown => {
      const schema = resource.properties?.[fieldNamed(resource, wanted, path)];
      return this.#descend(this.valueAt([...base, wanted], schema), schema, further, refuse);
    };
    if (attribute !== "id") return read(attribute, below);
    return keyOf({ name: read("name"), namespace: kind.namespaced ? read("namespace") : undefined } as Named);
  }

  #descend(
    given: unknown,
    schema: FieldSchema | undefined,
    [step, ...rest]: string[],
    refuse: (cause: string) => Unresolved,
  ): unknown {
    const value = given ?? schema?.default;
    if (step === undefined) return value;
    const field = schema?.properties && isBlock(value) ? findField(schema, step) : undefined;
    if (field === undefined && childOf(value, step) === undefined)
      throw refuse("there is no such attribute, key or item");
    const inner =
      field === undefined
        ? (schema?.items ?? (schema?.additionalProperties || undefined))
        : schema?.properties?.[field];
    return this.#descend(childOf(value, field ?? step), inner, rest, refuse);
  }
}
