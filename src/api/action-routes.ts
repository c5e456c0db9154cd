// The routes that do more than read or write one object.
import type { FastifyInstance, FastifyRequest } from "fastify";
import * as z from "zod";
import { Blindfold } from "../apply/blind.ts";
import { errorFor, type ItemRefusal, REFUSALS_SHOWN } from "../apply/refusals.ts";
import { API_ROOT, type WriteOptions } from "../resources/api.ts";
import { type Manifest, refOf } from "../resources/object.ts";
import { Source } from "../resources/registry.ts";
import { forEachSliced } from "../runtime/clock.ts";
import { isBlind, needs } from "./access.ts";
import { BULK_BODY_BYTES } from "./limits.ts";
import { collectionRoute, durableObject, objectIn } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { presentTo, presentWhole } from "./present.ts";
import { checkReach, planWithinReach } from "./reach.ts";
import { authorOf, callerOf, invalid, read, readObject, refIn, refuseDryRun } from "./requests.ts";

const applyBody = z.object({ items: z.array(z.unknown()) });
const approveBody = z.object({ digest: z.string(), breakFreeze: z.boolean().optional() });

function approvalIn({ body }: FastifyRequest): { detail: string } {
  const { digest, breakFreeze } = read(approveBody, body);
  return { detail: `hold ${digest}${breakFreeze ? "; in spite of any freeze" : ""}` };
}

const viewerIfDryRun = needs(({ query }) => ((query as WriteOptions).dryRun === "All" ? "viewer" : "editor"), {
  keepsToReach: true,
  audit: false,
});

/** The manifests in a body of `{ items }`. In a dry run, only an admin's sensitive values are left as they are. */
export async function itemsIn(
  request: FastifyRequest,
  { environment, store }: Parts,
  isDryRun: boolean,
): Promise<{ manifests: Manifest[]; notes: string[] }> {
  const blindfold = isDryRun && isBlind(request) ? new Blindfold(store.head, environment.random) : undefined;
  const manifests: Manifest[] = [];
  const refusals: ItemRefusal[] = [];
  await forEachSliced(environment.clock, read(applyBody, request.body).items.entries(), ([item, document]) => {
    const { manifest, problems } = readObject(document);
    if (manifest) checkReach(request, refOf(manifest));
    if (manifest) manifests.push(blindfold?.cover(manifest) ?? manifest);
    else for (const refusal of invalid(document, problems, item)) refusals.push(refusal);
    if (refusals.length >= REFUSALS_SHOWN) throw errorFor(refusals);
  });
  if (refusals.length > 0) throw errorFor(refusals);
  return { manifests, notes: blindfold?.notes() ?? [] };
}

export function addActionRoutes(app: FastifyInstance, parts: Parts): void {
  const { store, writer, sync } = parts;
  app.post(`${API_ROOT}/apply`, { ...viewerIfDryRun, bodyLimit: BULK_BODY_BYTES }, async (request) => {
    const author = authorOf(request);
    const { manifests } = await itemsIn(request, parts, author.dryRun === true);
    return planWithinReach(request, await writer.apply(manifests, author));
  });

  app.post(
    `${collectionRoute(Source)}/:name/sync`,
    needs("editor", { keepsToReach: true, forSessions: true, audit: false }),
    async (request) => {
      refuseDryRun(request);
      await sync.syncNow(objectIn(store, Source, request).metadata.name);
      return presentTo(request.caller, objectIn(store, Source, request));
    },
  );

  app.post(
    `${collectionRoute(Source)}/:name/approve`,
    needs("admin", { forSessions: true, audit: approvalIn }),
    async (request) => {
      const ref = refIn(Source, request);
      const { digest, breakFreeze } = read(approveBody, request.body);
      await sync.approve(durableObject(store, ref).metadata.name, digest, { by: callerOf(request), breakFreeze });
      return presentWhole(durableObject(store, ref));
    },
  );
}
