// The same routes for every kind, by Kubernetes' conventions.
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import mergePatch from "json-merge-patch";
import { fileOf } from "../apply/origin.ts";
import { manifestOf } from "../reconcile/lifecycle.ts";
import { API_ROOT, ApiError } from "../resources/api.ts";
import type { Kind } from "../resources/kind.ts";
import { isTooDeep, toWritten } from "../resources/manifest.ts";
import { describeRef, keyOf, type Manifest, type ObjectRef, type Resource } from "../resources/object.ts";
import { Events, type Table } from "../resources/records.ts";
import { KINDS } from "../resources/registry.ts";
import type { Store } from "../store/store.ts";
import { needs } from "./access.ts";
import { listOf } from "./list.ts";
import type { Parts } from "./parts.ts";
import { presentTo, presentWhole } from "./present.ts";
import { authorOf, deleteOptions, listQuery, manifestIn, read, refIn } from "./requests.ts";
import { filterFor, pinOf } from "./selectors.ts";
import { openingOf, streamChanges } from "./watch.ts";

export function collectionRoute({ plural, namespaced }: Pick<Kind, "plural" | "namespaced">): string {
  return `${API_ROOT}${namespaced ? "/namespaces/:namespace" : ""}/${plural}`;
}

export function durableObject(store: Store, ref: ObjectRef): Resource {
  const object = store.durable.get(ref, keyOf(ref));
  if (!object) throw new ApiError("NotFound", `${describeRef(ref)} was not found`);
  return object as Resource;
}

/** Answers with a list, or with a watch if the query asks for one. A name in the path narrows either. */
function sendCollection({ durable }: Store, table: Table, request: FastifyRequest, reply: FastifyReply): void {
  const query = read(listQuery, request.query);
  const { namespace, name } = request.params as Partial<ObjectRef>;
  const filter = filterFor({ ...query, namespace, name });
  if (!query.watch) return void reply.type("application/json").send(listOf(durable, table, filter, query));
  const opening = openingOf(durable, table, query.resourceVersion);
  streamChanges(reply.hijack().raw, durable, table, filter, opening, pinOf({ ...query, namespace, name }));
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
    app.get(route, needs("viewer"), (request, reply) => sendCollection(store, table, request, reply));
  }
}

function patched(object: Resource, request: FastifyRequest, ref: ObjectRef): Manifest {
  if (isTooDeep(request.body)) throw new ApiError("BadRequest", "the patch is nested deeper than any object is");
  return manifestIn(mergePatch.apply(structuredClone(toWritten(manifestOf(object))), request.body), ref);
}

function addKindRoutes(app: FastifyInstance, parts: Parts, kind: Kind): void {
  const { store, writer } = parts;
  const one = `${collectionRoute(kind)}/:name`;
  addListRoutes(app, parts, kind, kind.plural, kind.namespaced);
  app.get(one, needs("viewer"), (request, reply) => {
    if (read(listQuery, request.query).watch) return sendCollection(store, kind, request, reply);
    const ref = refIn(kind, request);
    const object = durableObject(store, ref);
    const { owner } = object.metadata;
    const file = fileOf(store.head, owner, ref);
    return presentTo(
      request.caller,
      file && owner ? { ...object, metadata: { ...object.metadata, owner: Object.assign({ file }, owner) } } : object,
    );
  });
  app.post(collectionRoute(kind), async (request, reply) => {
    const object = await writer.create(manifestIn(request.body, refIn(kind, request)), authorOf(request));
    reply.code(201);
    return presentWhole(object);
  });
  app.put(one, async (request) => {
    const ref = refIn(kind, request);
    const manifest = manifestIn(request.body, ref);
    return presentWhole(await writer.update(ref, () => manifest, authorOf(request)));
  });
  app.patch(one, async (request) => {
    const ref = refIn(kind, request);
    return presentWhole(await writer.update(ref, (object) => patched(object, request, ref), authorOf(request)));
  });
  app.delete(one, async (request) => {
    const { preconditions, dryRun } = read(deleteOptions, request.body);
    const author = authorOf(request);
    return presentWhole(
      await writer.delete(refIn(kind, request), preconditions, {
        ...author,
        dryRun: author.dryRun || Boolean(dryRun?.length),
      }),
    );
  });
}

export function addObjectRoutes(app: FastifyInstance, parts: Parts): void {
  for (const kind of KINDS) addKindRoutes(app, parts, kind);
  addListRoutes(app, parts, Events, "events", true);
}
