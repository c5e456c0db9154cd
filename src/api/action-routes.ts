// The routes that do more than read or write one object.
import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { errorFor, type ItemRefusal } from "../apply/refusals.ts";
import { API_ROOT, type WriteOptions } from "../resources/api.ts";
import { readManifest } from "../resources/manifest.ts";
import type { Manifest } from "../resources/object.ts";
import { Source } from "../resources/registry.ts";
import { forEachSliced } from "../runtime/clock.ts";
import { needs } from "./access.ts";
import { collectionRoute, durableObject } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { presentWhole } from "./present.ts";
import { authorOf, invalid, read, refIn } from "./requests.ts";

const APPLY_LIMIT_BYTES = 64 * 2 ** 20;

const applyBody = z.object({ items: z.array(z.unknown()) });
const approveBody = z.object({ digest: z.string() });

const viewerIfDryRun = needs(({ query }) => ((query as WriteOptions).dryRun === "All" ? "viewer" : "admin"));

export function addActionRoutes(app: FastifyInstance, { environment, store, writer, sync }: Parts): void {
  app.post(`${API_ROOT}/apply`, { ...viewerIfDryRun, bodyLimit: APPLY_LIMIT_BYTES }, async (request) => {
    const author = authorOf(request);
    const manifests: Manifest[] = [];
    const refusals: ItemRefusal[] = [];
    await forEachSliced(environment.clock, read(applyBody, request.body).items.entries(), ([item, document]) => {
      const { manifest, problems } = readManifest(document);
      if (manifest) manifests.push(manifest);
      else for (const refusal of invalid(document, problems, item)) refusals.push(refusal);
    });
    if (refusals.length > 0) throw errorFor(refusals);
    return writer.apply(manifests, author);
  });

  app.post(`${collectionRoute(Source)}/:name/sync`, async (request) => {
    const ref = refIn(Source, request);
    await sync.syncNow(durableObject(store, ref).metadata.name);
    return presentWhole(durableObject(store, ref));
  });

  app.post(`${collectionRoute(Source)}/:name/approve`, async (request) => {
    const ref = refIn(Source, request);
    await sync.approve(durableObject(store, ref).metadata.name, read(approveBody, request.body).digest);
    return presentWhole(durableObject(store, ref));
  });
}
