import type { Declaration } from "../../manifests/parse.ts";
import { describePlace } from "../../manifests/place.ts";
import { ApiError } from "../../resources/api.ts";
import { describeRef, type Named, refOf } from "../../resources/object.ts";
import type { FieldChange, Plan, PlannedChange } from "../../resources/plan.ts";
import { KINDS } from "../../resources/registry.ts";
import { connect } from "../connect.ts";
import { READY } from "../goals.ts";
import { readManifestFiles, refusal } from "../manifest-files.ts";
import { selectNamed } from "../selection.ts";
import { counted, print } from "../terminal.ts";
import { parseTimeout, simulatedNote, type Wait, waitFor } from "../waiting.ts";

interface ApplyOptions {
  filename: string[];
  wait?: boolean;
  dryRun?: boolean;
  force?: boolean;
  adopt?: boolean;
  timeout: string;
}

const DONE: Record<PlannedChange["action"], string> = {
  create: "created",
  update: "updated",
  replace: "replaced",
  delete: "deleted",
  release: "released",
};

/** The server knows items by position; people know them by file and line. */
function located(error: unknown, items: Declaration[]): unknown {
  if (!(error instanceof ApiError) || !error.causes.some(({ item }) => item !== undefined)) return error;
  return refusal(
    error.causes.map(({ item = -1, field, message }) => {
      const at = items[item];
      const cause = field ? `${field}: ${message}` : message;
      return at ? `${describePlace(at)}: ${describeRef(refOf(at.manifest))}${field && ":"} ${cause}` : cause;
    }),
  );
}

function describeField({ path, before, after, sensitive }: FieldChange): string {
  const shown = (value: unknown): string => JSON.stringify(value) ?? "(unset)";
  return `  ${path}: ${sensitive ? "(sensitive)" : `${shown(before)} -> ${shown(after)}`}`;
}

function describePlan({ changes, effects, unchanged }: Plan, dryRun: boolean): string {
  return [
    ...changes.flatMap((change) => [
      `${describeRef(change)} ${dryRun ? "would be " : ""}${DONE[change.action]}`,
      ...(dryRun && change.action !== "create" ? (change.fields ?? []).map(describeField) : []),
    ]),
    ...effects.map(({ effect, detail, ...ref }) => `then ${effect} ${describeRef(ref)}${detail ? `: ${detail}` : ""}`),
    `${changes.length} ${dryRun ? "to change" : "changed"}, ${unchanged} unchanged${dryRun ? " (dry run)" : ""}`,
  ].join("\n");
}

function untilReady(items: Declaration[]): Wait[] {
  return KINDS.flatMap((kind) => {
    const names: Named[] = items.flatMap(({ manifest }) => (manifest.kind === kind.kind ? [manifest.metadata] : []));
    return names.length > 0 ? [{ ...selectNamed(kind, names), goal: READY }] : [];
  });
}

export async function apply({ filename, wait, dryRun = false, force, adopt, timeout }: ApplyOptions): Promise<void> {
  const timeoutMs = parseTimeout(timeout);
  const items = await readManifestFiles(filename);
  if (items.length === 0) throw new Error(`no manifests in ${filename.join(", ")}`);
  const client = connect();
  const manifests = items.map(({ manifest }) => manifest);
  const plan = await client.apply(manifests, { force, adopt, dryRun: dryRun ? "All" : undefined }).catch((error) => {
    throw located(error, items);
  });
  print(describePlan(plan, dryRun));
  if (!wait) return;
  const ready = await waitFor(client, untilReady(items), timeoutMs);
  print(`${counted(ready.length, "object")} ready${simulatedNote(ready)}`);
}
