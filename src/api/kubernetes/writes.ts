// kubectl's writes. They go through the Writer as the API's own do, so ownership, roles and the audit trail hold.
import type { FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import { Blindfold } from "../../apply/blind.ts";
import { sameLabels } from "../../reconcile/lifecycle.ts";
import { ApiError, type Status } from "../../resources/api.ts";
import { specOf } from "../../resources/kind.ts";
import { LAST_APPLIED, withoutLastApplied } from "../../resources/last-applied.ts";
import { keyOf, type Manifest, type Resource, type Spec } from "../../resources/object.ts";
import { sameJson } from "../../resources/same-json.ts";
import { valueAt, withValueAt } from "../../resources/sensitive.ts";
import { isBlind } from "../access.ts";
import { declaredIn, objectIn } from "../object-routes.ts";
import type { Parts } from "../parts.ts";
import { authorOf, deletionIn, manifestIn, read, refIn } from "../requests.ts";
import { respelt, toNative } from "./documents.ts";
import { appliedOnServer, managerOf, patchedBy, patchTypeOf } from "./edits.ts";
import { PATCH_TYPES } from "./media-types.ts";
import { showOne } from "./reads.ts";
import { CORE, canScale, noSuchResource, type Served, servedAt } from "./resources.ts";

/** If the answer to a server-side apply has its annotation, kubectl applies just that once more, under this name. */
const COPY_KEEPER = "kubectl-last-applied";

const scaleBody = z.object({
  metadata: z.object({ resourceVersion: z.string().optional() }).default({}),
  // Go leaves out a zero.
  spec: z.object({ replicas: z.number().default(0) }),
});

/** kubectl prints the details of an invalid object in place of the message. */
class InvalidObject extends ApiError {
  subject: object = {};

  override toStatus(): Status {
    return { ...super.toStatus(), details: { ...this.subject, causes: this.causes } };
  }
}

async function naming<T>(
  { name: kind }: Served,
  { params, body }: FastifyRequest,
  write: () => Promise<T>,
): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (!(error instanceof ApiError) || error.reason !== "Invalid" || error.causes.length === 0) throw error;
    const name = (params as Spec).name ?? valueAt(body as Spec, ["metadata", "name"]);
    throw Object.assign(new InvalidObject(error.reason, error.message, error.causes), { subject: { kind, name } });
  }
}

/** kubectl diff compares the answer with the live object, so it must differ only where the manifest does. */
function asRehearsed(result: Resource, { metadata: live }: Resource): Resource {
  const copy = live.annotations?.[LAST_APPLIED];
  const changed = withValueAt(result.metadata.annotations ?? {}, [LAST_APPLIED], copy) as Record<string, string>;
  const annotations = Object.keys(changed).length > 0 ? changed : undefined;
  return { ...result, metadata: { ...result.metadata, annotations, resourceVersion: live.resourceVersion } };
}

function update(
  served: Served,
  request: FastifyRequest,
  parts: Parts,
  edit: (object: Resource) => Spec,
): Promise<Resource> {
  const { environment, store, writer } = parts;
  const author = authorOf(request);
  const ref = refIn(served.kind, request);
  const manifestFor = (object: Resource): Manifest => {
    const manifest = manifestIn(edit(object), ref);
    const isCovered = author.dryRun && isBlind(request);
    // A Secret that is only spelt as Kubernetes does stays as it was declared. Whether it is must not answer a guess.
    const isRespelt =
      served.apiVersion === CORE && (isCovered || sameJson(manifest.spec, respelt(served, object.spec)));
    if (isRespelt) return { ...manifest, spec: object.spec };
    return isCovered ? new Blindfold(store.head, environment.random).cover(manifest) : manifest;
  };
  return naming(served, request, async () => {
    if (!author.dryRun) return writer.update(ref, manifestFor, author);
    const live = objectIn(store, served.kind, request);
    const wanted = asRehearsed(manifestFor(live) as Resource, live);
    // No difference is no write, whoever owns the object.
    if (sameJson(wanted.spec, live.spec) && sameLabels(wanted, live)) return live;
    return asRehearsed(await writer.update(ref, manifestFor, author), live);
  });
}

async function createFrom(
  served: Served,
  request: FastifyRequest,
  { writer }: Parts,
  native: () => Spec,
): Promise<Spec> {
  const ref = refIn(served.kind, request);
  const object = await naming(served, request, () => writer.create(manifestIn(native(), ref), authorOf(request)));
  return showOne(served, request, object);
}

export function create(request: FastifyRequest, parts: Parts, reply: FastifyReply): Promise<object> {
  const served = servedAt(request);
  reply.code(201);
  return createFrom(served, request, parts, () => toNative(served, request.body));
}

export async function replace(request: FastifyRequest, parts: Parts): Promise<object> {
  const served = servedAt(request);
  return showOne(served, request, await update(served, request, parts, () => toNative(served, request.body)));
}

async function applyOnServer(
  served: Served,
  request: FastifyRequest,
  parts: Parts,
  reply: FastifyReply,
): Promise<Spec> {
  const { kind } = served;
  if (managerOf(request) === COPY_KEEPER) return showOne(served, request, objectIn(parts.store, kind, request));
  if (!parts.store.head.get(kind, keyOf(refIn(kind, request)))) {
    reply.code(201);
    return withoutLastApplied(await createFrom(served, request, parts, () => appliedOnServer(served, request)));
  }
  const object = await update(served, request, parts, (live) => appliedOnServer(served, request, declaredIn(live)));
  const shown = showOne(served, request, object);
  return authorOf(request).dryRun ? shown : withoutLastApplied(shown);
}

export async function patch(request: FastifyRequest, parts: Parts, reply: FastifyReply): Promise<object> {
  const served = servedAt(request);
  if (patchTypeOf(request) === PATCH_TYPES.apply) return applyOnServer(served, request, parts, reply);
  return showOne(served, request, await update(served, request, parts, (object) => patchedBy(served, request, object)));
}

export async function remove(request: FastifyRequest, { writer }: Parts): Promise<object> {
  const served = servedAt(request);
  const { preconditions, author } = deletionIn(request);
  if ((request.body as Spec | undefined)?.propagationPolicy === "Orphan")
    throw new ApiError("BadRequest", "what an object has made goes with it, so --cascade=orphan cannot be honoured");
  return showOne(served, request, await writer.delete(refIn(served.kind, request), preconditions, author));
}

export async function scale(request: FastifyRequest, parts: Parts): Promise<object> {
  const served = servedAt(request);
  if (!canScale(served)) throw noSuchResource();
  const scaled = (object: Resource): Spec => {
    const { metadata, spec } = read(scaleBody, request.body);
    const declared = withValueAt(declaredIn(object), ["spec", "replicas"], spec.replicas);
    return withValueAt(declared, ["metadata", "resourceVersion"], metadata.resourceVersion);
  };
  const isRead = request.method === "GET";
  const object = isRead ? objectIn(parts.store, served.kind, request) : await update(served, request, parts, scaled);
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    apiVersion: "autoscaling/v1",
    kind: "Scale",
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: specOf(served.kind, object).replicas },
    status: { replicas: valueAt(object.status, ["replicas"]) },
  };
}
