// The same routes for every kind, by Kubernetes' conventions.
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import mergePatch from "json-merge-patch";
import { Blindfold } from "../apply/blind.ts";
import { fileOf } from "../apply/origin.ts";
import { manifestOf } from "../reconcile/lifecycle.ts";
import { API_ROOT, ApiError } from "../resources/api.ts";
import type { Kind } from "../resources/kind.ts";
import { isTooDeep, toWritten } from "../resources/manifest.ts";
import { describeRef, keyOf, type Manifest, type ObjectRef, type Resource, type Spec } from "../resources/object.ts";
import { Events, type Table } from "../resources/records.ts";
import { KINDS, Secret } from "../resources/registry.ts";
import type { Caller } from "../resources/token.ts";
import type { Store } from "../store/store.ts";
import { FOR_READERS, isBlind, needs } from "./access.ts";
import { type Form, listOf } from "./list.ts";
import type { Parts } from "./parts.ts";
import { presentTo } from "./present.ts";
import { maySee, withinSight } from "./reach.ts";
import { authorOf, deletionIn, listQuery, manifestIn, read, refIn } from "./requests.ts";
import { filterFor, pinOf } from "./selectors.ts";
import { openingOf, streamChanges } from "./watch.ts";

export function collectionRoute({ plural, namespaced }: Pick<Kind, "plural" | "namespaced">): string {
  return `${API_ROOT}${namespaced ? "/namespaces/:namespace" : ""}/${plural}`;
}

export function durableObject(store: Store, ref: ObjectRef, caller?: Caller): Resource {
  const object = store.durable.get(ref, keyOf(ref));
  if (!object || !maySee(caller, object)) throw new ApiError("NotFound", `${describeRef(ref)} was not found`);
  return object as Resource;
}

/** The object that the path names. To a caller who may not see it, there is none. */
export function objectIn(store: Store, kind: Kind, request: FastifyRequest): Resource {
  return durableObject(store, refIn(kind, request), request.caller);
}

/** Answers with a list, or with a watch if the query asks for one. A name in the path narrows either. */
export function sendCollection(
  { durable }: Store,
  table: Table,
  request: FastifyRequest,
  reply: FastifyReply,
  form?: Form,
): void {
  const query = read(listQuery, request.query);
  const { namespace, name } = request.params as Partial<ObjectRef>;
  const filter = withinSight(request, filterFor({ ...query, namespace, name }));
  const pin = pinOf({ ...query, namespace, name });
  if (!query.watch) return void reply.type("application/json").send(listOf(durable, table, filter, query, pin, form));
  const opening = openingOf(durable, table, query.resourceVersion);
  streamChanges(reply.hijack().raw, durable, table, filter, opening, pin, form);
}

function addListRoutes(
  app: FastifyInstance,
  { store }: Parts,
  table: Table,
  plural: string,
  namespaced: boolean,
): void {
  for (const route of new Set([
    collectionRoute({ plural, namespaced }),
    collectionRoute({ plural, namespaced: false }),
  ])) {
    app.get(route, FOR_READERS, (request, reply) => sendCollection(store, table, request, reply));
  }
}

/** A copy to edit. */
export function declaredIn(object: Resource): Spec {
  return structuredClone(toWritten(manifestOf(object))) as Spec;
}

function patched(object: Resource, request: FastifyRequest, ref: ObjectRef): Manifest {
  if (isTooDeep(request.body)) throw new ApiError("BadRequest", "the patch is nested deeper than any object is");
  return manifestIn(mergePatch.apply(declaredIn(object), request.body), ref);
}

function addReadRoutes(app: FastifyInstance, parts: Parts, kind: Kind): void {
  const { store } = parts;
  const one = `${collectionRoute(kind)}/:name`;
  addListRoutes(app, parts, kind, kind.plural, kind.namespaced);
  app.get(one, FOR_READERS, (request, reply) => {
    if (read(listQuery, request.query).watch) return sendCollection(store, kind, request, reply);
    const ref = refIn(kind, request);
    const object = durableObject(store, ref, request.caller);
    const { owner } = object.metadata;
    const file = fileOf(store.glance, owner, ref);
    return presentTo(
      request.caller,
      file && owner ? { ...object, metadata: { ...object.metadata, owner: Object.assign({ file }, owner) } } : object,
    );
  });
}

function addWriteRoutes(app: FastifyInstance, { environment, store, writer }: Parts, kind: Kind): void {
  const one = `${collectionRoute(kind)}/:name`;
  const forWriters = needs(kind.namespaced && kind !== Secret ? "editor" : "admin", { audit: false });
  const update = async (request: FastifyRequest, edit: (object: Resource) => Manifest): Promise<object> => {
    const author = authorOf(request);
    // The generation that a dry run answers with would tell whether a guess at a sensitive value is right.
    const blindfold = author.dryRun && isBlind(request) ? new Blindfold(store.head, environment.random) : undefined;
    const covered = blindfold ? (object: Resource): Manifest => blindfold.cover(edit(object)) : edit;
    return presentTo(request.caller, await writer.update(refIn(kind, request), covered, author));
  };
  app.post(collectionRoute(kind), forWriters, async (request, reply) => {
    const object = await writer.create(manifestIn(request.body, refIn(kind, request)), authorOf(request));
    reply.code(201);
    return presentTo(request.caller, object);
  });
  app.put(one, forWriters, (request) => {
    const manifest = manifestIn(request.body, refIn(kind, request));
    return update(request, () => manifest);
  });
  app.patch(one, forWriters, (request) => update(request, (object) => patched(object, request, refIn(kind, request))));
  app.delete(one, forWriters, async (request) => {
    const { preconditions, author } = deletionIn(request);
    return presentTo(request.caller, await writer.delete(refIn(kind, request), preconditions, author));
  });
}

export function addObjectRoutes(app: FastifyInstance, parts: Parts): void {
  for (const kind of KINDS) {
    addReadRoutes(app, parts, kind);
    addWriteRoutes(app, parts, kind);
  }
  addListRoutes(app, parts, Events, "events", true);
}
