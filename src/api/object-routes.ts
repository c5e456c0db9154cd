// The same routes for every kind, by Kubernetes' conventions.
import type { FastifyInstance, FastifyRequest } from "fastify";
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
import { filterFor } from "./selectors.ts";
import { openingOf, streamChanges } from "./watch.ts";

export function collectionRoute({ plural, namespaced }: Pick<Kind, "plural" | "namespaced">): string {
  return `${API_ROOT}${namespaced ? "/namespaces/:namespace" : ""}/${plural}`;
}

export function durableObject(store: Store, ref: ObjectRef): Resource {
  const object = store.durable.get(ref, keyOf(ref));
  if (!object) throw new ApiError("NotFound", `${describeRef(ref)} was not found`);
  return object as Resource;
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
    app.get(route, needs("viewer"), (request, reply) => {
      const query = read(listQuery, request.query);
      const filter = filterFor({ ...query, namespace: (request.params as Partial<ObjectRef>).namespace });
      if (!query.watch) return reply.type("application/json").send(listOf(store.durable, table, filter, query));
      const opening = openingOf(store.durable, table, query.resourceVersion);
      streamChanges(reply.hijack().raw, store.durable, table, filter, opening);
    });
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
  app.get(one, needs("viewer"), (request) => {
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
