// The shape that all objects share, and how they are named.

export const API_VERSION = "drover/v1";
export const DEFAULT_NAMESPACE = "default";

/** The one writer that may change an object without force. `server` is the flags of `drover serve`. */
export type Owner =
  | { type: "api" | "server" }
  | { type: "source" | "terraform"; name: string }
  | { type: "parent"; kind: string; name: string; uid: string };

export interface Named {
  name: string;
  namespace?: string;
}

export interface ObjectRef extends Named {
  kind: string;
}

export interface DeclaredMetadata extends Named {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** On a create, the uid to use. On an update, the write is refused unless it matches. */
  uid?: string;
  /** On an update, the write is refused unless it matches. */
  resourceVersion?: string;
  /** Sensitive fields that were left out on reading. Writing the object back keeps their stored values. */
  redacted?: string[];
}

export interface Metadata extends DeclaredMetadata {
  uid: string;
  resourceVersion: string;
  generation: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  /** What a deleted object still waits for. */
  finalizers?: string[];
  /** Absent on an object that its owner has released. */
  owner?: Owner;
}

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime: string;
  observedGeneration: number;
}

export type Spec = Record<string, unknown>;

/** An object as its owner declares it. */
export interface Manifest<S = Spec> {
  apiVersion: string;
  kind: string;
  metadata: DeclaredMetadata;
  spec: S;
}

/** An object as drover keeps it. Objects are never changed in place. */
export interface Resource<S = Spec, Status = object> extends Manifest<S> {
  metadata: Metadata;
  status: Status & { conditions: Condition[] };
}

const lastKey = { name: "", namespace: "", key: "/" };

/** Unique within a kind. A write asks for the same one many times, and only a new string has to be hashed. */
export function keyOf({ name, namespace }: Named): string {
  if (namespace === undefined) return name;
  if (name !== lastKey.name || namespace !== lastKey.namespace) {
    lastKey.name = name;
    lastKey.namespace = namespace;
    lastKey.key = `${namespace}/${name}`;
  }
  return lastKey.key;
}

/** Unique across kinds. */
export function idOf(ref: ObjectRef): string {
  return `${ref.kind}/${keyOf(ref)}`;
}

export function refOf({ kind, metadata }: { kind: string; metadata: Named }): ObjectRef {
  return { kind, name: metadata.name, namespace: metadata.namespace };
}

export function parseId(id: string): ObjectRef {
  const [kind = "", first = "", second] = id.split("/");
  return second === undefined ? { kind, name: first } : { kind, namespace: first, name: second };
}

/** For messages: `Machine web-1`, with the namespace unless it is the default. */
export function describeRef(ref: ObjectRef): string {
  return `${ref.kind} ${ref.namespace === DEFAULT_NAMESPACE ? ref.name : keyOf(ref)}`;
}

export function describeOwner(owner: Owner): string {
  switch (owner.type) {
    case "api":
      return "the API";
    case "server":
      return "the flags of drover serve";
    case "source":
      return `Source ${owner.name}`;
    case "terraform":
      return `Terraform configuration ${owner.name}`;
    case "parent":
      return `${owner.kind} ${owner.name}`;
  }
}

export function conditionOf(object: Resource<unknown>, type: string): Condition | undefined {
  for (const condition of object.status.conditions) if (condition.type === type) return condition;
  return undefined;
}

/** Whether the object is usable as it is now declared. Every kind has a Ready condition. */
export function isReady(object: Resource<unknown>): boolean {
  const ready = conditionOf(object, "Ready");
  return (
    ready?.status === "True" &&
    ready.observedGeneration === object.metadata.generation &&
    object.metadata.deletionTimestamp === undefined
  );
}
