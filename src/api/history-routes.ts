import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { historyOf } from "../../sync/history/log.ts";
import { SHORTEST_HASH } from "../resources/history.ts";
import { Source } from "../resources/registry.ts";
import { FOR_READERS } from "./access.ts";
import { collectionRoute, durableObject, objectIn } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { presentWhole } from "./present.ts";
import { callerOf, read, refIn } from "./requests.ts";

const hashPrefix = z
  .string()
  .toLowerCase()
  .regex(new RegExp(`^[\\da-f]{${SHORTEST_HASH},64}$`), `must be at least ${SHORTEST_HASH} digits of a commit's hash`);
const rollbackBody = z.strictObject({ revision: hashPrefix.optional() }).prefault({});

export function addHistoryRoutes(app: FastifyInstance, { store, sync }: Parts): void {
  app.get(`${collectionRoute(Source)}/:name/history`, FOR_READERS, async (request) => {
    const { name } = objectIn(store, Source, request).metadata;
    return { items: await store.readDurably((view) => historyOf(view, name)) };
  });

  app.post(`${collectionRoute(Source)}/:name/rollback`, async (request) => {
    const ref = refIn(Source, request);
    await sync.rollback(ref.name, { ...read(rollbackBody, request.body), by: callerOf(request) });
    return presentWhole(durableObject(store, ref));
  });
}
