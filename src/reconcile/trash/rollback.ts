// Gives an object that a rollback declares the disks that it had at that commit.
import { specOf } from "../../resources/kind.ts";
import type { Manifest } from "../../resources/object.ts";
import { kindOf } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { fieldsWhere, visitValues } from "../../resources/schema.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Draft } from "../../store/view.ts";
import { claimFromTrash } from "./claim.ts";

const immutableFieldsOf = fieldsWhere((schema) => schema["x-change"] === "immutable");

function immutablesOf(manifest: Manifest): unknown[] {
  const kind = kindOf(manifest);
  const values: unknown[] = [];
  for (const { path } of immutableFieldsOf(kind))
    visitValues(specOf(kind, manifest), path, (value) => values.push([path, value]));
  return values;
}

/** What was trashed before the commit came into force, or was made from another image, is a namesake's. */
export function claimForRollback(draft: Draft, manifest: Manifest, since: string, environment: Environment): void {
  claimFromTrash(draft, manifest, environment, ({ trashedAt, manifest: last }) => {
    const isAlike = last?.kind !== manifest.kind || sameJson(immutablesOf(last), immutablesOf(manifest));
    return isAlike && trashedAt >= Date.parse(since);
  });
}
