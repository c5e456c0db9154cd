// Which rows a list or a watch is for.

import { ApiError } from "../resources/api.ts";
import type { Resource } from "../resources/object.ts";
import type { Row } from "../resources/records.ts";
import { parseSelector, type Requirement } from "../resources/selector.ts";
import { presentListed } from "./present.ts";

export type Filter = (row: Row) => boolean;

function parse(selector: string | undefined, parameter: string): Requirement[] {
  const requirements = parseSelector(selector);
  if (requirements) return requirements;
  throw new ApiError(
    "BadRequest",
    `${parameter} must be terms such as a=b, a!=b, a in (b,c), a or !a, with commas between`,
  );
}

function own(holder: unknown, key: string): unknown {
  return typeof holder === "object" && holder !== null && Object.hasOwn(holder, key)
    ? (holder as Record<string, unknown>)[key]
    : undefined;
}

/** A mapping equals nothing that can be written in a selector. String() would call a label named toString. */
function textOf(value: unknown): string {
  if (typeof value === "string") return value;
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

type Term = Pick<Requirement, "only" | "holds"> & Pick<Pin, "place" | "read">;

/** Fields are read as a list shows them, so that a selector cannot be used to guess a hidden value. */
function fieldTerm({ key, ...requirement }: Requirement): Term {
  const path = key.split(".");
  const isShownAsStored = path[0] === "metadata" || path[0] === "status";
  const read: Reader = (row) => {
    let value: unknown = isShownAsStored ? row : presentListed(row);
    for (const step of path) value = own(value, step);
    return textOf(value);
  };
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
