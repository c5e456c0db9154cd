// What a set's members should be like now, and what it takes to bring one there.
import { specOf } from "../../resources/kind.ts";
import { API_VERSION, type Manifest, type Spec } from "../../resources/object.ts";
import { Machine, MachineSet } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { VmSize } from "../../resources/vm.ts";
import type { View } from "../../store/view.ts";
import { needsOf, vmSizeOf } from "../capacity.ts";
import { sameLabels, sameMeaning } from "../lifecycle.ts";
import { bootDigestOf, bootOf, classOf } from "../machine/inputs.ts";
import { activePlacement, type StoredMachine } from "../tables.ts";
import { allowanceOf } from "./budget.ts";
import type { StoredSet } from "./members.ts";

export interface Template {
  /** Of a member, but for the name. */
  manifest: Manifest;
  /** What it names and is not there. Meanwhile `bootDigest` or `size` is unknown. */
  waits: string[];
  bootDigest?: string;
  size?: VmSize;
  mayRestart: boolean;
}

/** All members share one spec, so that it is read once. */
const memberSpecs = new WeakMap<object, Spec>();

export function templateOf(view: View, set: StoredSet): Template {
  const declared = specOf(MachineSet, set);
  const spec = memberSpecs.get(set.spec) ?? {
    ...set.spec.template.spec,
    disposable: declared.template.spec.disposable,
  };
  memberSpecs.set(set.spec, spec);
  const metadata = { ...declared.template.metadata, name: "", namespace: set.metadata.namespace };
  const manifest = { apiVersion: API_VERSION, kind: Machine.kind, metadata, spec };
  const model = { ...manifest, metadata: set.metadata } as StoredMachine;
  const waits: string[] = [];
  const machineClass = classOf(view, model, waits);
  const boot = bootOf(view, model, waits);
  return {
    manifest,
    waits,
    bootDigest: boot && bootDigestOf(boot),
    size: machineClass && vmSizeOf(needsOf(machineClass)),
    mayRestart: allowanceOf(declared).restarting > 0,
  };
}

/** The digest of what the member's vm was made from, or is being made from. */
export function madeFrom({ internal }: StoredMachine): string | undefined {
  const { made, wanted } = internal ?? {};
  return made ? made.bootDigest : wanted?.order === "keep" ? wanted.bootDigest : undefined;
}

export function sizeOf(member: StoredMachine): VmSize | undefined {
  const placement = activePlacement(member);
  return placement && vmSizeOf(placement.size);
}

/** `touch` disturbs nothing, so all members get it at once. `change` and `resize` are in place too, a few at a time. */
export type Update = "none" | "touch" | "change" | "resize" | "replace";

const HARMLESS = { power: undefined, protect: undefined, disposable: undefined, shutdownTimeout: undefined };

export function updateFor(member: StoredMachine, { manifest, waits, bootDigest, size, mayRestart }: Template): Update {
  const [present, wanted] = [specOf(Machine, member), specOf(Machine, manifest)];
  const changes = !sameJson({ ...present, ...HARMLESS }, { ...wanted, ...HARMLESS });
  // Nothing that runs is given up for a template that cannot be made.
  if (waits.length > 0 && changes) return "change";
  const resizes = size !== undefined && !sameJson(sizeOf(member) ?? size, size);
  const made = madeFrom(member);
  const rebuilds = bootDigest !== undefined && made !== undefined && made !== bootDigest;
  if (rebuilds || (present.disposable && (changes || (resizes && !mayRestart)))) return "replace";
  if (changes && Machine.checkChange?.(present, wanted).length) return "replace";
  if (resizes) return "resize";
  if (changes) return "change";
  return sameMeaning(member, manifest) && sameLabels(member, manifest) ? "none" : "touch";
}

/** Power and protection do not wait for a member's turn. Undefined if it has them already. */
export function urgentlyTouched(member: StoredMachine, { manifest }: Template): Manifest | undefined {
  const [present, { power, protect }] = [specOf(Machine, member), specOf(Machine, manifest)];
  if (present.power === power && present.protect === protect) return undefined;
  return { ...member, spec: { ...member.spec, power, protect } };
}
