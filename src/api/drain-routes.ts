// Draining a pool. It changes nothing that an owner declares, so it works on any pool.
import type { FastifyInstance, FastifyRequest } from "fastify";
import * as z from "zod";
import type { StoredPool } from "../reconcile/capacity.ts";
import { forecastDrain, setDrain } from "../reconcile/moves/drain.ts";
import { ApiError } from "../resources/api.ts";
import { MachinePool } from "../resources/registry.ts";
import { needs } from "./access.ts";
import { collectionRoute } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { presentWhole } from "./present.ts";
import { authorOf, read, refIn } from "./requests.ts";

const drainBody = z.strictObject({ allowRestart: z.boolean().default(false) }).prefault({});
const forAdmins = needs("admin", { dryRuns: true });

export function addDrainRoutes(app: FastifyInstance, { environment, store }: Parts): void {
  const poolIn = (request: FastifyRequest): StoredPool => {
    const { name } = refIn(MachinePool, request);
    const pool = store.head.get(MachinePool, name);
    if (!pool) throw new ApiError("NotFound", `MachinePool ${name} does not exist`);
    return pool;
  };
  const set = (request: FastifyRequest, drain: StoredPool["status"]["drain"]): Promise<void> => {
    if (!authorOf(request).dryRun) store.write((draft) => setDrain(draft, poolIn(request), drain, environment.clock));
    return store.flushed();
  };

  app.post(`${collectionRoute(MachinePool)}/:name/drain`, forAdmins, async (request) => {
    const drain = read(drainBody, request.body);
    const forecast = forecastDrain(store.head, poolIn(request), drain.allowRestart);
    await set(request, drain);
    return forecast;
  });

  app.post(`${collectionRoute(MachinePool)}/:name/undrain`, forAdmins, async (request) => {
    const stored = set(request, undefined);
    const pool = poolIn(request);
    await stored;
    return presentWhole(pool);
  });
}
