// Copies of stored objects. The fields are spelt out: that is several times as fast as a spread, and gives all one shape.
import type { Metadata, Resource } from "./object.ts";
import type { Row } from "./records.ts";

/** `internal` is what the controllers keep for themselves. */
export type Stored = Resource<unknown> & { internal?: object };

type Whole<T> = Record<keyof T, unknown>;

export function withParts<T extends Stored>(
  { apiVersion, kind, spec }: T,
  metadata: Metadata,
  status: Stored["status"],
  internal: object | undefined,
): T {
  return { apiVersion, kind, metadata, spec, status, internal } satisfies Whole<Stored> as T;
}

function versioned(metadata: Metadata, resourceVersion: string): Metadata {
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    uid: metadata.uid,
    resourceVersion,
    generation: metadata.generation,
    creationTimestamp: metadata.creationTimestamp,
    labels: metadata.labels,
    annotations: metadata.annotations,
    owner: metadata.owner,
    deletionTimestamp: metadata.deletionTimestamp,
    finalizers: metadata.finalizers,
  } satisfies Whole<Omit<Metadata, "redacted">>;
}

function isStored(row: Row): row is Stored {
  return (row as Partial<Stored>).status?.conditions !== undefined;
}

export function withVersion<R extends Row>(row: R, resourceVersion: string): R {
  if (row.metadata.resourceVersion === resourceVersion) return row;
  if (isStored(row)) return withParts(row, versioned(row.metadata, resourceVersion), row.status, row.internal);
  return { ...row, metadata: { ...row.metadata, resourceVersion } };
}
