// A topic reads one sort of trouble off the state. Like a controller, it is given a key and never an event.
import type { DriftField } from "../../src/resources/drift.ts";
import type { AlertEvent } from "../../src/resources/kinds/alert.ts";
import { type ObjectRef, type Resource, refOf } from "../../src/resources/object.ts";
import type { Table } from "../../src/resources/records.ts";
import type { Change, RowOf, View } from "../../src/store/view.ts";
import { type Declaration, declarationOf } from "../drift/origin.ts";

/** What a message says of one object. It holds nothing sensitive, but it does hold users' text. */
export interface News extends Declaration {
  event: AlertEvent | "Test";
  object: ObjectRef;
  labels?: Record<string, string>;
  summary: string;
  fields?: DriftField[];
  details?: string[];
  by?: string;
  /** What drover did, or needs. */
  action: string;
  since: string;
}

export interface Situation {
  news: News;
  /** Trouble with another signature is told anew. */
  signature: string;
  /** `passing` trouble may be over before it is told. Its turning `lasting` is news. */
  stage: "passing" | "lasting" | "over";
  /** When it came to be over. */
  endedAt?: string;
  /** It is told only once it has lasted for an Alert's `stuckAfter`. */
  patient?: boolean;
}

export interface Watch {
  kind: string;
  /** `isOpen` says whether anyone has been told of a key. */
  keys(change: Change, isOpen: (key: string) => boolean): Iterable<string> | undefined;
}

export interface Topic {
  name: string;
  watches: Watch[];
  /** Every key that may be in trouble. */
  keys(view: View): Iterable<string>;
  /** Whether this change may lead to trouble later, though nearly all like it do not. It earns one shared timer. */
  forebodes?(change: Change): boolean;
  look(view: View, key: string): Situation | undefined;
  /** What to say when trouble has gone without a last stage. */
  recovery(view: View, key: string): string;
}

export function watch<T extends Table>(
  table: T,
  keys: (change: Change<RowOf<T>>, isOpen: (key: string) => boolean) => string[] | undefined,
): Watch {
  return { kind: table.kind, keys };
}

export function about(view: View, object: Resource<unknown>): Pick<News, "object" | "labels"> & Declaration {
  const ref = refOf(object);
  return { object: ref, labels: object.metadata.labels, ...declarationOf(view, ref, object.metadata.owner) };
}
