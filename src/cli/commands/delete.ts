import { pMapIterable } from "p-map";
import { ApiError } from "../../resources/api.ts";
import { describeRef, type Named, type Resource, refOf } from "../../resources/object.ts";
import { connect } from "../connect.ts";
import { deleted } from "../goals.ts";
import { AT_A_TIME, nothingFound, type Scope, selectExplicitly, selectNamed } from "../selection.ts";
import { print, reportFailure, tell } from "../terminal.ts";
import { parseTimeout, type Wait, waitFor } from "../waiting.ts";

interface DeleteOptions extends Scope {
  wait?: boolean;
  force?: boolean;
  ignoreNotFound?: boolean;
  timeout: string;
}

export async function deleteObjects(words: string[], options: DeleteOptions): Promise<void> {
  // Here "all" would take in pools, images and sources, whatever namespace was named.
  if (words[0]?.toLowerCase() === "all") throw new Error("name the kinds to delete, as in machines,volumes");
  const timeoutMs = parseTimeout(options.timeout);
  const selections = selectExplicitly(words, options);
  const client = connect();
  const waits: Wait[] = [];
  let matched = 0;
  for (const { kind, names, filter } of selections) {
    // A listed object is deleted by uid, so that one made since under its name is left alone.
    const targets = names ?? (await client.list(kind, filter)).items.map(({ metadata }) => metadata);
    const going = new Map<string, Named>();
    matched += targets.length;
    const remove = (target: Named): Promise<Resource | ApiError> =>
      client.delete(kind, target, { force: options.force }).catch((error) => {
        if (!(error instanceof ApiError) || error.reason === "Unauthorized") throw error;
        return error;
      });
    for await (const outcome of pMapIterable(targets, remove, { concurrency: AT_A_TIME })) {
      if (outcome instanceof ApiError) {
        if (outcome.reason !== "NotFound" || (names && !options.ignoreNotFound)) reportFailure(outcome);
        continue;
      }
      going.set(outcome.metadata.uid, outcome.metadata);
      print(`${describeRef(refOf(outcome))} ${outcome.metadata.finalizers?.length ? "is being deleted" : "deleted"}`);
    }
    if (going.size > 0) waits.push({ ...selectNamed(kind, [...going.values()]), goal: deleted(new Set(going.keys())) });
  }
  if (matched === 0) tell(nothingFound(selections));
  if (options.wait) await waitFor(client, waits, timeoutMs);
}
