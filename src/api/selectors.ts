// Label and field selectors, in Kubernetes' syntax.
import { ApiError } from "../resources/api.ts";
import type { Resource } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { presentListed } from "./present.ts";

export type Filter = (row: Row) => boolean;

/** A comma and what follows, up to the next one that is not in brackets. */
const TERM = /,(?:[^,(]+|\([^)]*\)?)*/g;
const COMPARISON = /^([-\w./]+)\s*(==?|!=)\s*([-\w./:]*)$/;
const MEMBERSHIP = /^([-\w./]+)\s+(in|notin)\s*\(([-\w.,\s]*)\)$/;
const EXISTENCE = /^(!?)\s*([-\w./]+)$/;

interface Requirement {
  key: string;
  /** Set if just one value will do. */
  only?: string;
  holds(value: string | undefined): boolean;
}

function parseRequirement(text: string, parameter: string): Requirement {
  const [, key, operator, operand = ""] = COMPARISON.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (key !== undefined) {
    const values: Array<string | undefined> = operand.split(",").map((value) => value.trim());
    const negated = operator === "!=" || operator === "notin";
    const only = negated || values.length > 1 ? undefined : values[0];
    return { key, only, holds: (value) => values.includes(value) !== negated };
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
  return Array.from(`,${selector}`.matchAll(TERM), ([term]) => parseRequirement(term.slice(1).trim(), parameter));
}

function own(holder: unknown, key: string): unknown {
  return typeof holder === "object" && holder !== null && Object.hasOwn(holder, key)
    ? (holder as Record<string, unknown>)[key]
    : undefined;
}

/** A mapping equals nothing that can be written in a selector. String() would call a label named toString. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join();
  return typeof value === "object" && value !== null ? "{}" : String(value ?? "");
}

type Reader = (row: Row) => string | undefined;

/** A value that every matching row has in some place. */
export interface Pin {
  place: string;
  read: Reader;
  value: string;
}

interface Selection {
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

type Term = Omit<Requirement, "key"> & Pick<Pin, "place" | "read">;

/** Fields are read as a list shows them, so that a selector cannot be used to guess a hidden value. */
function fieldTerm({ key, ...requirement }: Requirement): Term {
  const path = key.split(".");
  const isShownAsStored = path[0] === "metadata" || path[0] === "status";
  const read: Reader = (row) => textOf(path.reduce(own, isShownAsStored ? row : presentListed(row)));
  return { ...requirement, place: `field ${key}`, read };
}

function labelTerm({ key, ...requirement }: Requirement): Term {
  const read: Reader = (row) => own((row as Resource).metadata.labels, key) as string | undefined;
  return { ...requirement, place: `label ${key}`, read };
}

function pathTerms(place: "name" | "namespace", only: string | undefined): Term[] {
  return only === undefined
    ? []
    : [{ place, only, read: (row) => row.metadata[place], holds: (value) => value === only }];
}

/** The likely narrowest first. */
function termsOf({ namespace, name, labelSelector, fieldSelector }: Selection): Term[] {
  return [
    ...pathTerms("name", name),
    ...parse(labelSelector, "labelSelector").map(labelTerm),
    ...parse(fieldSelector, "fieldSelector").map(fieldTerm),
    ...pathTerms("namespace", namespace),
  ];
}

export function filterFor(selection: Selection): Filter {
  const terms = termsOf(selection);
  return (row) => terms.every(({ read, holds }) => holds(read(row)));
}

export function pinOf(selection: Selection): Pin | undefined {
  const term = termsOf(selection).find(({ only }) => only !== undefined);
  return term && { place: term.place, read: term.read, value: term.only as string };
}
