// A document in IronCore's dialect as a native one, with the way back from each native field to the written one.
import type { FieldProblem } from "../../resources/kind.ts";
import { quoted } from "../../resources/manifest.ts";
import { API_VERSION } from "../../resources/object.ts";
import { kindOf } from "../../resources/registry.ts";
import { kindSuggestion } from "../../resources/suggest.ts";
import { misspeltKeys } from "../recognize.ts";
import { textOf } from "../yaml/scalars.ts";
import { capabilities, machineSpec, poolSpec, servedByNamesake } from "./compute.ts";
import { groupOf } from "./dialect.ts";
import { keptFromPruning, leftAlone } from "./flux.ts";
import { metadata, providerId } from "./metadata.ts";
import { interfaceSpec, networkSpec, virtualIpSpec } from "./networking.ts";
import { all, fields, type Rule, serverWritten, Translation, to, within } from "./rules.ts";
import { secretFields } from "./secret.ts";
import { volumeClassFields, volumeSpec } from "./storage.ts";

interface WrittenKind {
  /** Absent for Kubernetes' core group. */
  group?: string;
  native: string;
  rule: Rule;
}

function written(
  group: string | undefined,
  native: string,
  rules: Record<string, Rule>,
  ...after: Rule[]
): WrittenKind {
  const top = fields({
    apiVersion: (at, out) => to("apiVersion")({ ...at, value: at.value && API_VERSION }, out),
    kind: (at, out) => to("kind")({ ...at, value: at.value && native }, out),
    metadata: metadata(kindOf({ kind: native }).namespaced),
    status: serverWritten,
    ...rules,
  });
  return { group, native, rule: all(top, leftAlone, ...after) };
}

export const WRITTEN_KINDS = new Map<unknown, WrittenKind>(
  Object.entries({
    Machine: written("compute", "Machine", { spec: within("spec", machineSpec) }, keptFromPruning),
    MachineClass: written("compute", "MachineClass", { capabilities }),
    MachinePool: written("compute", "MachinePool", { spec: within("spec", poolSpec) }, servedByNamesake),
    Volume: written("storage", "Volume", { spec: within("spec", volumeSpec) }),
    VolumeClass: written("storage", "VolumeClass", volumeClassFields),
    Network: written("networking", "Network", { spec: networkSpec }),
    NetworkInterface: written("networking", "NetworkInterface", { spec: within("spec", interfaceSpec(providerId)) }),
    VirtualIP: written("networking", "PublicIP", { spec: virtualIpSpec }),
    Secret: written(undefined, "Secret", secretFields),
  }),
);

const INSTEAD = new Map<unknown, string>(
  Object.entries({
    VolumePool: "a disk lies on its machine's host, in the folder of its VolumeClass",
    NATGateway: "egress: true on a native Network gives its guests NAT",
    Prefix: "a native Network has a cidr and ranges to allocate from",
    ResourceQuota: "a MachinePool has limits",
    ...Object.fromEntries(
      "PrefixAllocation VolumeSnapshot Bucket BucketClass BucketPool LoadBalancer LoadBalancerRouting NetworkPolicy"
        .split(" ")
        .map((kind) => [kind, "drover has nothing like it"]),
    ),
  }),
);

function checkType({ apiVersion, kind }: Record<string, unknown>): FieldProblem | undefined {
  const known = WRITTEN_KINDS.get(kind);
  if (kind === undefined) return { path: ["kind"], message: "is required" };
  if (INSTEAD.has(kind)) return { path: ["kind"], message: `${kind} is not supported: ${INSTEAD.get(kind)}` };
  if (!known) {
    const hint = kindSuggestion(textOf(kind) ?? "", [...WRITTEN_KINDS.keys()] as string[]);
    return { path: ["kind"], message: `unknown kind ${quoted(kind)}${hint}` };
  }
  const isRight = known.group
    ? known.group === groupOf(apiVersion) && String(apiVersion).endsWith("/v1alpha1")
    : apiVersion === "v1";
  const right = known.group ? `${known.group}.ironcore.dev/v1alpha1` : "v1";
  return isRight ? undefined : { path: ["apiVersion"], message: `${quoted(apiVersion)} has no ${kind}; use ${right}` };
}

/** A patch says only what changes, so it gets no field that it does not have. */
export function translatePatch(patch: Record<string, unknown>, kind: unknown): Translation {
  const translation = new Translation(true);
  WRITTEN_KINDS.get(kind)?.rule({ value: patch, from: [], into: [] }, translation);
  return translation;
}

export function translate(document: Record<string, unknown>): Translation {
  const translation = new Translation(false);
  const problem = misspeltKeys(document)[0] ?? checkType(document);
  if (problem) translation.problems.push(problem);
  else WRITTEN_KINDS.get(document.kind)?.rule({ value: document, from: [], into: [] }, translation);
  return translation;
}

const WORDING = new Map([
  ["needs exactly one of ephemeral and volume", "needs one of volumeRef, emptyDisk, localDisk and ephemeral"],
  ["needs exactly one of ephemeral and networkInterface", "needs one of networkInterfaceRef and ephemeral"],
]);

/** A problem of the native document in the words of the written one. */
export function asWritten(translation: Translation, { path, message }: FieldProblem): FieldProblem {
  return { path: translation.writtenPath(path), message: WORDING.get(message) ?? message };
}
