// The resources that kubectl is offered: each kind as it is, and under the names that the dialect reader has for it.
import type { FastifyRequest } from "fastify";
import { WRITTEN_KINDS } from "../../manifests/ironcore/translate.ts";
import { ApiError } from "../../resources/api.ts";
import type { Kind } from "../../resources/kind.ts";
import { API_VERSION, type ObjectRef } from "../../resources/object.ts";
import { KINDS, kindOf } from "../../resources/registry.ts";
import { specSchemaOf } from "../../resources/schema.ts";

export const CORE = "v1";

export interface Served {
  apiVersion: string;
  name: string;
  plural: string;
  kind: Kind;
  /** The reader goes only one way, so this resource takes whole manifests and shows the native spec. */
  isOneWay?: boolean;
}

export const SERVED: readonly Served[] = [
  ...KINDS.map((kind) => ({ apiVersion: API_VERSION, name: kind.kind, plural: kind.plural, kind })),
  ...Array.from(WRITTEN_KINDS as Map<string, { group?: string; native: string }>, ([name, { group, native }]) => ({
    apiVersion: group ? `${group}.ironcore.dev/v1alpha1` : CORE,
    name,
    plural: `${name.toLowerCase()}${name.endsWith("s") ? "es" : "s"}`,
    kind: kindOf({ kind: native }),
    isOneWay: group !== undefined,
  })),
];

/** Ours comes first, and so is the one that a bare `machines` means. */
export const API_VERSIONS = [...new Set(SERVED.map(({ apiVersion }) => apiVersion))];

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const [version = "", group = ""] = apiVersion.split("/").reverse();
  return { group, version };
}

export function pathOf(apiVersion: string): string {
  return `${apiVersion === CORE ? "api" : "apis"}/${apiVersion}`;
}

export function canScale({ apiVersion, kind }: Served): boolean {
  return apiVersion === API_VERSION && specSchemaOf(kind).properties?.replicas !== undefined;
}

export function noSuchResource(): ApiError {
  return new ApiError("NoSuchRoute", "drover has no such resource; kubectl api-resources lists those that it has");
}

export function paramsOf({ params }: FastifyRequest): Partial<ObjectRef> & { apiVersion: string; plural?: string } {
  const { group, version, ...rest } = params as Record<string, string>;
  return { ...rest, apiVersion: group === undefined ? CORE : `${group}/${version}` };
}

/** Only a list may leave out the namespace of a kind that has one. Access is judged by the path, so it must be exact. */
export function servedAt(request: FastifyRequest, isList: boolean = false): Served {
  const { apiVersion, plural, namespace } = paramsOf(request);
  const served = SERVED.find((each) => each.apiVersion === apiVersion && each.plural === plural);
  const fits = namespace === undefined ? isList || !served?.kind.namespaced : served?.kind.namespaced;
  if (!served || !fits) throw noSuchResource();
  return served;
}
