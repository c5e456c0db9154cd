// The text of docs/reference.md, derived from the kinds.
import type { Kind } from "../src/resources/kind.ts";
import { specPath } from "../src/resources/manifest.ts";
import { API_VERSION } from "../src/resources/object.ts";
import { KINDS } from "../src/resources/registry.ts";
import { EACH, type FieldSchema, fieldsIn, formatPath, specSchemaOf, statusSchemaOf } from "../src/resources/schema.ts";

const QUANTITIES = { bytes: "size", cores: "cores", duration: "duration" };
const CHANGES = { restart: "A change restarts the guest.", immutable: "Immutable." };

const code = (text: unknown): string => `\`${text}\``;
const link = (kind: string): string => `[${kind}](#${kind.toLowerCase()})`;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

function typeOf(schema: FieldSchema): string {
  if (schema["x-quantity"]) return QUANTITIES[schema["x-quantity"]];
  if (schema["x-refers"]) return `${link(schema["x-refers"])} name`;
  if (schema.enum) return schema.enum.filter(Boolean).map(code).join(", ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return [...new Set(schema.anyOf?.map(typeOf) ?? [schema.type].flat())].join(" or ");
}

function defaultOf({ default: value }: FieldSchema): string {
  return value === undefined || value === "" || typeof value === "object" ? "" : code(value);
}

function meaningOf(schema: FieldSchema): string {
  const change = schema["x-change"] && CHANGES[schema["x-change"]];
  return [schema.description, change, schema["x-sensitive"] && "Sensitive."].filter(Boolean).join(" ");
}

function rowsOf(root: FieldSchema, prefix: string[]): Array<{ cells: string[]; byDefault: string }> {
  const fields = fieldsIn(root);
  const byPath = new Map(fields.map(({ path, schema }) => [formatPath(path), schema]));
  return fields
    .filter(({ path }) => path.at(-1) !== EACH)
    .map(({ path, schema }) => {
      const parent = byPath.get(formatPath(path.slice(0, -1))) ?? root;
      return {
        cells: [code(formatPath([...prefix, ...path])), typeOf(schema), meaningOf(schema)],
        byDefault: parent.required?.includes(path.at(-1) as string) ? "required" : defaultOf(schema),
      };
    });
}

function sectionOf(kind: Kind): string[] {
  const spec = rowsOf(specSchemaOf(kind), specPath(kind)).map(({ cells, byDefault }) =>
    cells.toSpliced(2, 0, byDefault),
  );
  const status = rowsOf(statusSchemaOf(kind), ["status"]).map(({ cells }) => cells);
  return [
    `## ${kind.kind}`,
    kind.description,
    table(["Field", "Type", "Default", "Meaning"], spec),
    ...(status.length > 0 ? [table(["Status", "Type", "Meaning"], status)] : []),
  ];
}

export function reference(): string {
  const overview = KINDS.map(({ kind, plural, shortNames, namespaced }) => [
    link(kind),
    [plural, ...shortNames].map(code).join(", "),
    namespaced ? "yes" : "no",
  ]);
  const blocks = [
    "# Manifest reference",
    "<!-- Generated from src/resources by `npm run docs`. Edit the kinds, not this file. -->",
    `Every manifest has \`apiVersion: ${API_VERSION}\`, a \`kind\` and a \`metadata.name\`, and may have
\`metadata.labels\` and \`metadata.annotations\`. Where a kind has a namespace, \`metadata.namespace\` is \`default\`
unless given. Every object's \`status.conditions\` includes \`Ready\`, whose message says what it waits for.`,
    `A size is written as \`512Mi\` or \`4Gi\`, cores as \`2\` or \`500m\`, and a duration as \`30s\` or \`5m\`. A field marked
required within an optional one is needed only when that one is given. Sensitive fields are left out of lists,
plans, events and logs.`,
    table(["Kind", "Other names on the command line", "Namespaced"], overview),
    ...KINDS.flatMap(sectionOf),
  ];
  return `${blocks.join("\n\n")}\n`;
}
