// All that the routes load at their first request.
import type { FastifyRequest } from "fastify";
import { KUBERNETES_ROOT } from "../../resources/api.ts";
import { DOCUMENTS } from "./discovery.ts";
import { noSuchResource } from "./resources.ts";

export { listNamespaces, touchNamespace } from "./namespaces.ts";
export { get, list } from "./reads.ts";
export { create, patch, remove, replace, scale } from "./writes.ts";

const built = new Map<string, object>();

export function describeApi({ url }: FastifyRequest): object {
  const path = url.slice(KUBERNETES_ROOT.length + 1).split("?", 1)[0] as string;
  const document = built.get(path) ?? DOCUMENTS.get(path)?.();
  if (!document) throw noSuchResource();
  built.set(path, document);
  return document;
}
