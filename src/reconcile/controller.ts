import type { Resource } from "../resources/object.ts";
import type { Table } from "../resources/records.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Change, Draft, RowOf, View } from "../store/view.ts";

export interface Context extends Environment {
  /** Where to start a search next time. Losing a hint costs only time. */
  hints: Map<string, number>;
}

/** Says which keys a change to one kind concerns. */
export interface Watch {
  kind: string;
  keys(change: Change, view: View): Iterable<string> | undefined;
  /** Its keys wait for the end of a burst, so that they are served once and not for each batch of it. */
  unhurried?: true;
}

/** Level-triggered: given only a key, it reads the state and writes what is missing, with no I/O and no await. */
export interface Controller {
  name: string;
  /** Returns "again" if it stopped short to keep its write small, or `againInMs` if it waits for a time to come. */
  reconcile(draft: Draft, key: string, context: Context): "again" | { againInMs: number } | undefined;
  watches: Watch[];
}

/** How many objects one run of a controller may write. */
export const BATCH_SIZE = 200;

export function watch<T extends Table>(
  table: T,
  keys: (change: Change<RowOf<T>>, view: View) => Iterable<string> | undefined,
): Watch {
  return { kind: table.kind, keys };
}

export function unhurried(given: Watch): Watch {
  return { ...given, unhurried: true };
}

/** Whether an object came, went, got a new spec, or began or ceased to be deleted. */
export function isRedeclared({ before, after }: Change<Resource<unknown>>): boolean {
  return (
    before?.metadata.generation !== after?.metadata.generation ||
    before?.metadata.deletionTimestamp !== after?.metadata.deletionTimestamp
  );
}

export function ownKeyIfRedeclared(change: Change<Resource<unknown>>): string[] | undefined {
  return change.after && isRedeclared(change) ? [change.key] : undefined;
}

export function isDeleting(object: Resource<unknown>): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}
