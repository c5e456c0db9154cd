// How any object is made, changed and deleted. Whether the writer may do so is for src/apply to say.
import type { Stored } from "../resources/copies.ts";
import { type Kind, specOf } from "../resources/kind.ts";
import type { Manifest, Owner, Resource } from "../resources/object.ts";
import { kindOf } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { perKind } from "../resources/schema.ts";
import { timestamp } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Draft } from "../store/view.ts";
import { finalizersOf } from "./finalizers.ts";

const initialStatusOf = perKind((kind: Kind) => ({ ...kind.status.parse({}), conditions: [] }));

function unlessEmpty(map: Record<string, string> | undefined): Record<string, string> | undefined {
  return map && Object.keys(map).length > 0 ? map : undefined;
}

export function newObject(
  { apiVersion, kind, metadata, spec }: Manifest,
  owner: Owner,
  { clock, random }: Environment,
): Resource & Stored {
  return {
    apiVersion,
    kind,
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid ?? random.uuid(),
      resourceVersion: "",
      generation: 1,
      creationTimestamp: timestamp(clock),
      labels: unlessEmpty(metadata.labels),
      annotations: unlessEmpty(metadata.annotations),
      owner,
      deletionTimestamp: undefined,
      finalizers: undefined,
    },
    spec,
    status: initialStatusOf(kindOf({ kind })),
    internal: undefined,
  };
}

/** Whether two specs mean the same, however they are spelt. */
export function sameMeaning(one: Manifest, other: Manifest): boolean {
  return sameJson(one.spec, other.spec) || sameJson(specOf(kindOf(one), one), specOf(kindOf(one), other));
}

export function sameLabels(one: Manifest, other: Manifest): boolean {
  return (["labels", "annotations"] as const).every((part) =>
    sameJson(one.metadata[part] ?? {}, other.metadata[part] ?? {}),
  );
}

/** The object as the manifest declares it. Only a change of meaning raises the generation. */
export function redeclared<T extends Resource>(object: T, manifest: Manifest, owner: Owner | undefined): T {
  return {
    ...object,
    metadata: {
      ...object.metadata,
      generation: object.metadata.generation + (sameMeaning(object, manifest) ? 0 : 1),
      labels: unlessEmpty(manifest.metadata.labels),
      annotations: unlessEmpty(manifest.metadata.annotations),
      owner,
    },
    spec: sameJson(object.spec, manifest.spec) ? object.spec : manifest.spec,
  };
}

/** What the owner declared, without what drover added. */
export function manifestOf({ apiVersion, kind, metadata, spec }: Manifest): Manifest {
  const { name, namespace, labels, annotations } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec };
}

/** Removes the object, or marks it if it has to wait for something. Returns it as it was last. */
export function deleteObject(draft: Draft, object: Resource, { clock }: Environment): Resource {
  if (object.metadata.deletionTimestamp) return object;
  const marked = { ...object, metadata: { ...object.metadata, deletionTimestamp: timestamp(clock) } };
  const finalizers = finalizersOf(draft, marked).map(({ name }) => name);
  if (finalizers.length > 0) return draft.put({ ...marked, metadata: { ...marked.metadata, finalizers } });
  draft.delete(object);
  return marked;
}

export function revived<T extends Resource>(object: T): T {
  return { ...object, metadata: { ...object.metadata, deletionTimestamp: undefined, finalizers: undefined } };
}
