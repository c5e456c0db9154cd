import type { Declaration } from "../../manifests/parse.ts";
import { describeRef, type Named } from "../../resources/object.ts";
import type { Plan, PlannedChange } from "../../resources/plan.ts";
import { KINDS } from "../../resources/registry.ts";
import { connect } from "../connect.ts";
import { READY } from "../goals.ts";
import { faultsIn, readManifestFiles, refusal } from "../manifest-files.ts";
import { describeField } from "../plan/report.ts";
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
    const faults = faultsIn(error, items);
    throw faults ? refusal(faults) : error;
  });
  print(describePlan(plan, dryRun));
  if (!wait) return;
  const ready = await waitFor(client, untilReady(items), timeoutMs);
  print(`${counted(ready.length, "object")} ready${simulatedNote(ready)}`);
}
