// A kustomization changes only in its patches and their targets.
import { isMap, isScalar, isSeq, parseDocument, type YAMLMap } from "yaml";
import { API_VERSION } from "../../resources/object.ts";
import { groupOf } from "../ironcore/dialect.ts";
import { WRITTEN_KINDS } from "../ironcore/translate.ts";
import { patchRewrite } from "./documents.ts";
import { layoutOf, type Rewrite, rewritten } from "./rewrite.ts";

const [GROUP, VERSION] = API_VERSION.split("/");

/** Other tools have a Machine or a MachinePool too. A pattern may stand for any group. */
function isOtherGroup(group: unknown): boolean {
  return typeof group === "string" && /^[-\w.]+$/.test(group) && !groupOf(group);
}

/** Makes it select the native objects. Returns whether it has changed. */
function retarget(target: YAMLMap): boolean {
  const { group, version, kind } = target.toJSON();
  const native = WRITTEN_KINDS.get(kind)?.native;
  if (group ? !groupOf(group) : !native) return false;
  const wanted = Object.entries({ group: group && GROUP, version: version === "v1alpha1" && VERSION, kind: native });
  const changes = wanted.filter(([field, value]) => value && target.get(field) !== value);
  for (const [field, value] of changes) target.set(field, value);
  return changes.length > 0;
}

/** `text` is undefined if the file stays. `patchFiles` says, by their paths as written, how those are rewritten. */
export function convertKustomization(
  bytes: Buffer,
  secrets: ReadonlySet<string>,
): { text?: string; patchFiles: Map<string, Rewrite> } {
  const before = bytes.toString().replaceAll("\r\n", "\n");
  const document = parseDocument(before);
  const patchFiles = new Map<string, Rewrite>();
  let hasChanged = false;
  for (const key of ["patches", "patchesJson6902", "patchesStrategicMerge"]) {
    const list = document.get(key);
    for (const entry of isSeq(list) ? list.items : []) {
      const target = isMap(entry) && entry.get("target");
      if (isMap(target) && isOtherGroup(target.get("group"))) continue;
      const kind = isMap(target) ? (target.get("kind") as string | undefined) : undefined;
      const rewrite = patchRewrite(kind && /^\w+$/.test(kind) ? kind : undefined, secrets);
      if (isMap(target) && retarget(target)) hasChanged = true;
      const source = isMap(entry) ? (entry.get("patch", true) ?? entry.get("path", true)) : entry;
      if (!isScalar(source)) continue;
      const isInline = isMap(entry) ? entry.has("patch") : /\n|^\s*\{/.test(String(source.value));
      const patch = isInline ? rewritten(Buffer.from(String(source.value)), rewrite) : undefined;
      if (!isInline) patchFiles.set(String(source.value), rewrite);
      if (patch === undefined) continue;
      Object.assign(source, { value: patch, type: "BLOCK_LITERAL" });
      hasChanged = true;
    }
  }
  return { text: hasChanged ? document.toString(layoutOf(before)) : undefined, patchFiles };
}
