// Keeps a source's history, in the same write as each outcome.
import { ApiError } from "../../src/resources/api.ts";
import { type HistoryEntry, type JudgedCommit, shortHash } from "../../src/resources/history.ts";
import { sameJson } from "../../src/resources/same-json.ts";
import { commitsOfSource } from "../../src/store/source-records.ts";
import type { Draft, View } from "../../src/store/view.ts";

/** Of applied commits, and as many of the others, so that a run of refusals leaves something to roll back to. */
export const COMMITS_KEPT = 50;

function isApplied({ outcome }: HistoryEntry): boolean {
  return outcome === "Applied";
}

function rowsOf(view: View, source: string): JudgedCommit[] {
  return view
    .find(commitsOfSource, source)
    .sort((one, other) => Number(other.metadata.name) - Number(one.metadata.name));
}

/** Newest first. */
export function historyOf(view: View, source: string): HistoryEntry[] {
  return rowsOf(view, source).map(({ entry }) => entry);
}

/** The commits that have been in force, newest first. */
export function appliedCommits(view: View, source: string): HistoryEntry[] {
  return historyOf(view, source).filter(isApplied);
}

/** A commit that waited or was refused keeps its one entry when its outcome changes. */
export function logCommit(draft: Draft, source: string, entry: HistoryEntry): void {
  const rows = rowsOf(draft, source);
  const [last] = rows;
  const isAgain = last?.entry.revision === entry.revision && last.entry.rolledBackBy === entry.rolledBackBy;
  const changesNothing = Object.values(entry.counts ?? {}).every((count) => count === 0);
  if (isAgain && changesNothing && sameJson([last.entry.outcome, last.entry.cause], [entry.outcome, entry.cause]))
    return;
  const replaced = isAgain && !isApplied(last.entry) ? last : undefined;
  const name = replaced?.metadata.name ?? String(Number(last?.metadata.name ?? 0) + 1);
  draft.put<JudgedCommit>({ kind: "JudgedCommit", metadata: { name, namespace: source }, entry });
  const alike = rows.filter((row) => row !== replaced && isApplied(row.entry) === isApplied(entry));
  for (const row of alike.slice(COMMITS_KEPT - 1)) draft.delete(row);
}

/** Rollbacks are passed over, so that each further one goes further back. */
function previous(applied: HistoryEntry[], inForce: string | undefined): HistoryEntry | undefined {
  const pushed = applied.filter(({ rolledBackBy }) => rolledBackBy === undefined);
  const at = pushed.findIndex(({ revision }) => revision === inForce);
  return at < 0 ? undefined : pushed.slice(at).find(({ revision }) => revision !== inForce);
}

/** Only a commit that has been in force: it has passed every check, that of its signature among them. */
export function rollbackTarget(view: View, source: string, inForce: string | undefined, prefix?: string): HistoryEntry {
  const applied = appliedCommits(view, source);
  const matches =
    prefix === undefined ? [previous(applied, inForce)] : applied.filter(({ revision }) => revision.startsWith(prefix));
  const [target] = matches;
  if (!target) {
    const lack = prefix
      ? `${shortHash(prefix)} is not among the last ${COMMITS_KEPT} commits that were in force`
      : "no earlier commit is known to have been in force";
    throw new ApiError("Conflict", `Source ${source}: ${lack}; see drover history ${source}`);
  }
  if (matches.some((match) => match?.revision !== target.revision))
    throw new ApiError("BadRequest", `several commits start with ${prefix}; give more of the hash`);
  return target;
}
