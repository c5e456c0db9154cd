// Between a resource's state and the object that it stands for.

import type { DeclaredMetadata, Manifest, Named, Resource, Spec } from "../src/resources/object.ts";
import { API_VERSION, describeOwner, describeRef, keyOf } from "../src/resources/object.ts";
import type { Values } from "./plugin/encoding.ts";
import type { ResourceType } from "./schema/resource-type.ts";
import { fromJson, toJson } from "./values.ts";

export function addressOf({ name, namespace }: Values): Named {
  return { name, namespace } as Named;
}

/** `Machine web-1` */
export function titleOf({ kind }: ResourceType, values: Values): string {
  return describeRef({ kind: kind.kind, ...addressOf(values) });
}

export function manifestOf(type: ResourceType, values: Values, config: Values = values): Manifest {
  const { name, namespace, labels, annotations, ...spec } = toJson(type.declared, values, config) as Spec;
  const metadata = { name, namespace, labels, annotations } as DeclaredMetadata;
  return { apiVersion: API_VERSION, kind: type.kind.kind, metadata, spec };
}

export function declaredValues(type: ResourceType, { metadata, spec }: Manifest): Values {
  return fromJson(type.declared, { ...metadata, ...spec });
}

export function reportedValues(type: ResourceType, { metadata, status }: Resource): Values {
  const owner = metadata.owner && describeOwner(metadata.owner);
  return fromJson(type.reported, { id: keyOf(metadata), uid: metadata.uid, owner, status });
}
