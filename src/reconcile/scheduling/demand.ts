// What a waiting machine asks of a pool, and the line of like machines that it waits in.

import { type ResourceOf, specOf } from "../../resources/kind.ts";
import { CLOUD_DRIVER } from "../../resources/kinds/cluster.ts";
import { hasFiles } from "../../resources/kinds/image.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { Image, Machine, MachineClass, MachinePool } from "../../resources/registry.ts";
import type { Constraints, Site, Spread } from "../../scheduler/constraints.ts";
import { addAmounts } from "../../store/derived.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { driverOf, hostOf } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { findImage } from "../image-names.ts";
import { setUidOf } from "../sets/members.ts";
import { type MachineInternal, Machines, type StoredMachine } from "../tables.ts";

export type Request = NonNullable<MachineInternal["request"]>;

export function requestOf(machine: StoredMachine | undefined): Request | undefined {
  return machine?.internal?.request && !isDeleting(machine) ? machine.internal.request : undefined;
}

export function spreadOf(machine: StoredMachine): Spread | undefined {
  const { spread } = specOf(Machine, machine);
  if (!spread) return undefined;
  const { label, group, mode } = spread;
  const peers = group ?? `(${setUidOf(machine) ?? ""})`;
  return { label, group: `${machine.metadata.namespace} ${peers} ${label}`, hard: mode === "Hard" };
}

/** All but the architectures, which stand in other objects. */
function ownConstraints(
  machine: StoredMachine,
  { needs, volumes, volumeBytes, bridges, folders, rootImage, refusals }: Request,
): Omit<Constraints, "architectures"> {
  const { pool, poolSelector: selector, tolerations, image } = specOf(Machine, machine);
  return {
    needs: volumeBytes ? addAmounts(needs, { disk: volumeBytes }) : needs,
    pool,
    selector,
    tolerations,
    hasImage: (image ?? rootImage) !== undefined,
    volumes,
    bridges,
    folders,
    refusals,
    spread: spreadOf(machine),
  };
}

/** A disk whose pool is no longer there can be reached from any pool of its host. */
function reachable(view: View, site: Site): Site {
  const pool = view.get(MachinePool, site.pool ?? "");
  const stands = pool && !isDeleting(pool) && hostOf(pool) === site.host && driverOf(pool) === site.driver;
  return stands ? site : { ...site, pool: undefined };
}

function driverWithoutImage(image: ResourceOf<typeof Image>["spec"]): string | undefined {
  if (!image.huawei) return CLOUD_DRIVER;
  return hasFiles(image) ? undefined : QEMU_DRIVER;
}

const poolsReservedFor = defineIndex(
  MachinePool,
  ({ spec }) => spec.namespaces ?? [],
  ({ spec }) => spec,
);

export function constraintsOf(
  view: View,
  machine: StoredMachine,
  request: Request = requestOf(machine) as Request,
): Constraints {
  const machineClass = view.get(MachineClass, machine.spec.class);
  const imageName = machine.spec.image ?? request.rootImage;
  const image = imageName === undefined ? undefined : findImage(view, imageName);
  const architectures = [
    machineClass && specOf(MachineClass, machineClass).architecture,
    typeof image === "object" ? specOf(Image, image).architecture : undefined,
  ].filter((architecture) => architecture !== undefined);
  const { namespace = "" } = machine.metadata;
  return {
    ...ownConstraints(machine, request),
    namespace: view.count(poolsReservedFor, namespace) > 0 ? namespace : undefined,
    volumes: request.volumes.map((site) => reachable(view, site)),
    architectures,
    unbootableOn: typeof image === "object" ? driverWithoutImage(image.spec) : undefined,
  };
}

/** Like machines share a request, so a line is known by all else that it is made from as well. */
const lines = new WeakMap<Request, Pick<StoredMachine, "spec" | "metadata"> & { terms: [any: string, line: string] }>();

export const ANY_LINE = "";
const NO_TERMS: string[] = [];

function waitingTermsOf(machine: StoredMachine | undefined): string[] {
  const request = requestOf(machine);
  if (!machine || !request) return NO_TERMS;
  const { spec, metadata } = machine;
  const known = lines.get(request);
  const isAlike =
    known?.spec === spec &&
    known.metadata.namespace === metadata.namespace &&
    (!spec.spread || known.metadata.owner === metadata.owner);
  if (isAlike) return known.terms;
  const line = JSON.stringify([
    request.refused,
    metadata.namespace,
    spec.class,
    spec.image ?? request.rootImage,
    ownConstraints(machine, request),
  ]);
  const terms: [string, string] = [ANY_LINE, line];
  lines.set(request, { spec, metadata, terms });
  return terms;
}

/** The same for machines that any pool treats alike. Those that have been refused stand in lines of their own. */
export function lineOf(machine: StoredMachine | undefined): string | undefined {
  return waitingTermsOf(machine)[1];
}

/** By line, in order of arrival, and all of them under `ANY_LINE`. */
export const waiting = defineIndex(Machines, waitingTermsOf);

/** Where the machine counts for its spread group: where it is going, and nowhere once it is being deleted. */
export function spreadPoolOf(machine: StoredMachine | undefined): string | undefined {
  if (!machine?.spec.spread || isDeleting(machine)) return undefined;
  const { placements, move, mayRun } = machine.internal ?? {};
  return placements?.find(({ number }) => number === (move?.to ?? mayRun))?.pool;
}

/** By the group, and by the group and the pool. */
const bySpreadGroup = defineIndex(Machines, (machine) => {
  const pool = spreadPoolOf(machine);
  const group = pool && spreadOf(machine)?.group;
  return group ? [group, `${group} ${pool}`] : NO_TERMS;
});

/** Counts by machine or by pool, whichever there are fewer of. */
export function poolsOfGroup(view: View, group: string): Array<[pool: string, machines: number]> {
  if (view.count(bySpreadGroup, group) <= view.size(MachinePool))
    return view.find(bySpreadGroup, group).map((machine) => [spreadPoolOf(machine) as string, 1]);
  return Array.from(view.all(MachinePool), ({ metadata: { name } }) => [
    name,
    view.count(bySpreadGroup, `${group} ${name}`),
  ]);
}
