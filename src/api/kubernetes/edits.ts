// What a PATCH makes of an object, in drover's own written form.

import type { FastifyRequest } from "fastify";
import mergePatch from "json-merge-patch";
import { ApiError } from "../../resources/api.ts";
import { documentSchemaOf } from "../../resources/document-schema.ts";
import { withoutLastApplied } from "../../resources/last-applied.ts";
import { isMapping, specPath } from "../../resources/manifest.ts";
import { API_VERSION, type Resource, type Spec } from "../../resources/object.ts";
import { perKind } from "../../resources/schema.ts";
import { sensitiveFieldsOf, valueAt, withValueAt } from "../../resources/sensitive.ts";
import { declaredIn } from "../object-routes.ts";
import { presentTo } from "../present.ts";
import { fromNative, LAST_APPLIED_PATH, lastAppliedIn, respelt, toNative, withLastApplied } from "./documents.ts";
import { PATCH_TYPES } from "./media-types.ts";
import { applied, jsonPatched, merged } from "./patches.ts";
import type { Served } from "./resources.ts";

/** How kubectl apply and kubectl diff sign their patches. */
const CLIENT_SIDE_APPLY = "kubectl-client-side-apply";

/** Others may add keys to these. A file with only stringData seems to have lost `data`, as which its copy is kept. */
const SHARED_MAPPINGS = [["metadata", "labels"], ["data"]];

const schemaOf = perKind(documentSchemaOf);

export function patchTypeOf({ headers }: FastifyRequest): string | undefined {
  return headers["content-type"]?.split(";", 1)[0]?.trim().toLowerCase();
}

export function managerOf({ query }: FastifyRequest): string | undefined {
  return (query as { fieldManager?: string }).fieldManager;
}

/** What a file that was listed without its sensitive values must not be taken to drop. */
function hiddenPathsOf({ kind }: Served, file: Spec | undefined): string[][] {
  const isRedacted = file && valueAt(file, ["metadata", "redacted"]);
  return isRedacted ? sensitiveFieldsOf(kind).map(({ path }) => [...specPath(kind), ...path]) : [];
}

function without(document: Spec, paths: string[][]): Spec {
  return paths.reduce((rest, path) => withValueAt(rest, path, undefined), document);
}

/**
 * There are no managed fields. The last manifest is kept in kubectl's annotation, with its manager unless that is kubectl,
 * and an apply drops only what the same manager applied.
 */
export function appliedOnServer(served: Served, request: FastifyRequest, live: Spec = {}): Spec {
  const fieldManager = managerOf(request) === "kubectl" ? undefined : managerOf(request);
  const next = withoutLastApplied(toNative(served, request.body));
  const last = lastAppliedIn(live);
  const previous = last && last.fieldManager === fieldManager ? without(last, hiddenPathsOf(served, next)) : undefined;
  return withLastApplied(applied(respelt(served, live), previous, next) as Spec, { ...next, fieldManager });
}

/** Since the object was shown without a spec, a patch from apply holds the whole of it. */
function patchedOneWay(served: Served, request: FastifyRequest, live: Spec, patch: Spec): Spec {
  if (managerOf(request) === CLIENT_SIDE_APPLY || valueAt(patch, LAST_APPLIED_PATH)) {
    const { apiVersion, name: kind } = served;
    const previous = lastAppliedIn(live);
    const next = toNative(served, mergePatch.apply({ apiVersion, kind, metadata: live.metadata }, patch));
    return { ...next, spec: applied(live.spec, previous?.spec, next.spec ?? {}) };
  }
  if (Object.keys(patch).every((key) => key === "metadata")) return mergePatch.apply(live, patch);
  throw oneWayOnly(served);
}

function oneWayOnly({ apiVersion, kind }: Served): ApiError {
  const wayOut = `apply the file, or change it in the fields of ${API_VERSION} as ${kind.plural}.drover`;
  return new ApiError("BadRequest", `${apiVersion} takes only whole manifests; ${wayOut}`);
}

/** When a file loses its last label, kubectl asks to drop all labels. Only those that the file had are to go. */
function keepingOthersKeys(patch: Spec, live: Spec): Spec {
  return SHARED_MAPPINGS.reduce((narrowed, path) => {
    const had = valueAt(lastAppliedIn(live) ?? {}, path);
    if (valueAt(patch, path) !== null || !isMapping(had)) return narrowed;
    return withValueAt(narrowed, path, Object.fromEntries(Object.keys(had).map((key) => [key, null])));
  }, patch);
}

export function patchedBy(served: Served, request: FastifyRequest, object: Resource): Spec {
  const { body, caller } = request;
  const type = patchTypeOf(request);
  const live = declaredIn(object);
  if (type === PATCH_TYPES.json) {
    if (served.isOneWay) throw oneWayOnly(served);
    // It can test and copy values, so it gets only those that the caller may read.
    const shown = JSON.parse(JSON.stringify(fromNative(served, presentTo(caller, object) as Spec)));
    return toNative(served, jsonPatched(shown, body));
  }
  if (!isMapping(body)) throw new ApiError("BadRequest", "a merge patch must be a JSON object");
  const hidden = hiddenPathsOf(served, lastAppliedIn(body) ?? body).filter((path) => valueAt(body, path) === null);
  const kept = without(body, hidden);
  const patch = managerOf(request) === CLIENT_SIDE_APPLY ? keepingOthersKeys(kept, live) : kept;
  if (served.isOneWay) return patchedOneWay(served, request, live, patch);
  const shown = fromNative(served, live);
  const isStrategic = type === PATCH_TYPES.strategic;
  return toNative(served, isStrategic ? merged(shown, patch, schemaOf(served.kind)) : mergePatch.apply(shown, patch));
}
