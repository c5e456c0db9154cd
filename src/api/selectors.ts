// Label and field selectors, in Kubernetes' syntax.
import { ApiError } from "../resources/api.ts";
import type { Resource } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { presentListed } from "./present.ts";

export type Filter = (row: Row) => boolean;

const COMPARISON = /^([-\w./]+)\s*(==?|!=)\s*([-\w./:]*)$/;
const MEMBERSHIP = /^([-\w./]+)\s+(in|notin)\s*\(([-\w.,\s]*)\)$/;
const EXISTENCE = /^(!?)\s*([-\w./]+)$/;

interface Requirement {
  key: string;
  holds(value: string | undefined): boolean;
}

function parseRequirement(text: string, parameter: string): Requirement {
  const [, key, operator, operand = ""] = COMPARISON.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (key !== undefined) {
    const values: Array<string | undefined> = operand.split(",").map((value) => value.trim());
    const negated = operator === "!=" || operator === "notin";
    return { key, holds: (value) => values.includes(value) !== negated };
  }
  const [, not, name] = EXISTENCE.exec(text) ?? [];
  if (name !== undefined) return { key: name, holds: (value) => (value === undefined) === (not === "!") };
  throw new ApiError(
    "BadRequest",
    `${parameter} must be terms such as a=b, a!=b, a in (b,c), a or !a, with commas between`,
  );
}

function parse(selector: string | undefined, parameter: string): Requirement[] {
  if (!selector?.trim()) return [];
  return selector.split(/,(?![^(]*\))/).map((term) => parseRequirement(term.trim(), parameter));
}

function own(holder: unknown, key: string): unknown {
  return typeof holder === "object" && holder !== null && Object.hasOwn(holder, key)
    ? (holder as Record<string, unknown>)[key]
    : undefined;
}

/** Fields are read as a list shows them, so that a selector cannot be used to guess a hidden value. */
function fieldOf(row: Row, path: string[]): string {
  return String(path.reduce(own, path[0] === "metadata" ? row : presentListed(row)) ?? "");
}

export function filterFor(selection: {
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}): Filter {
  const { namespace, name } = selection;
  const labels = parse(selection.labelSelector, "labelSelector");
  const fields = parse(selection.fieldSelector, "fieldSelector").map(({ key, holds }) => ({
    path: key.split("."),
    holds,
  }));
  return (row) =>
    (namespace === undefined || row.metadata.namespace === namespace) &&
    (name === undefined || row.metadata.name === name) &&
    labels.every(({ key, holds }) => holds(own((row as Resource).metadata.labels, key) as string | undefined)) &&
    fields.every(({ path, holds }) => holds(fieldOf(row, path)));
}
