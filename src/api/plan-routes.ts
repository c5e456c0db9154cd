// What drover plan asks. Nothing here writes, so a viewer may use it.

import type { FastifyInstance, FastifyRequest } from "fastify";
import * as z from "zod";
import { inventoryOf } from "../../sync/plan.ts";
import type { SourceObject } from "../../sync/status.ts";
import { planOf } from "../apply/plan.ts";
import { errorFor } from "../apply/refusals.ts";
import { API_ROOT } from "../resources/api.ts";
import { freezeAt } from "../resources/freeze.ts";
import { specOf } from "../resources/kind.ts";
import { keyOf, type Manifest } from "../resources/object.ts";
import type { Judgement } from "../resources/plan.ts";
import { packedRecipes } from "../resources/recipe.ts";
import { kindOf, Source } from "../resources/registry.ts";
import type { Rows } from "../store/view.ts";
import { FOR_READERS, isBlind } from "./access.ts";
import { itemsIn } from "./action-routes.ts";
import { BULK_BODY_BYTES } from "./limits.ts";
import { collectionRoute, objectIn } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { planWithinReach } from "./reach.ts";
import { authorOf, read } from "./requests.ts";

const planQuery = z.object({ asApply: z.stringbool().optional() });

/** Unlike `z.array`, it reports one fault however many items are wrong. */
function listOf<T>(isItem: (item: unknown) => boolean, items: string): z.ZodType<T[]> {
  return z.custom<T[]>((list) => Array.isArray(list) && list.every(isItem), `must be a list of ${items}`);
}
const isText = (item: unknown): boolean => typeof item === "string";
const isFile = (item: unknown): boolean => Array.isArray(item) && item.length === 2 && item.every(isText);

const isPassedOver = (item: unknown): boolean =>
  Array.isArray(item) && isText(item[0]) && Array.isArray(item[1]) && item[1].every(isText);
const names = listOf<string>(isText, "names");

const proposal = z.object({
  base: z.string().optional(),
  unchanged: names,
  changed: listOf<[string, string]>(isFile, "[name, content]"),
  kustomized: packedRecipes.optional(),
  layout: z
    .object({
      start: z.object({ folder: z.string(), isBuilt: z.boolean() }),
      unlisted: names,
      passedOver: listOf<[string, string[]]>(isPassedOver, "[name, refusals]"),
      sameBytes: names,
    })
    .optional(),
  sameSensitive: names.optional(),
});

function sourceOwningAny(rows: Rows, manifests: Manifest[]): SourceObject | undefined {
  for (const manifest of manifests) {
    const owner = rows.get(kindOf(manifest), keyOf(manifest.metadata))?.metadata.owner;
    if (owner?.type === "source") return rows.get(Source, owner.name);
  }
  return undefined;
}

async function judgeItems(request: FastifyRequest, parts: Parts): Promise<Judgement> {
  const { environment, store, writer } = parts;
  const { manifests, notes } = await itemsIn(request, parts, true);
  // An apply would only be refused, which is not what anybody who edits a source's objects wants to know.
  const owner = read(planQuery, request.query).asApply ? undefined : sourceOwningAny(store.head, manifests);
  if (!owner)
    return { ...(await writer.apply(manifests, { ...authorOf(request), dryRun: true })), errors: [], held: [], notes };
  const source = owner.metadata.name;
  const freeze = freezeAt(specOf(Source, owner).freezes, environment.clock.now());
  const commit = { source, revision: "proposed", declare: manifests, prune: [], declaredAfter: manifests.length };
  const { steps, problems, hold } = await writer.decideCommit({ ...commit, freeze, alongside: () => {} });
  if (problems.length > 0) throw errorFor(problems);
  const plan = await planOf(store, steps, manifests.length, environment);
  return { source, ...plan, errors: [], held: hold?.reasons ?? [], notes };
}

export function addPlanRoutes(app: FastifyInstance, parts: Parts): void {
  const { store, sync } = parts;
  const options = { ...FOR_READERS, bodyLimit: BULK_BODY_BYTES };
  const oneSource = `${collectionRoute(Source)}/:name`;
  const sourceIn = (request: FastifyRequest): string => objectIn(store, Source, request).metadata.name;

  app.get(`${oneSource}/inventory`, FOR_READERS, (request) =>
    store.readDurably((view) => inventoryOf(view, sourceIn(request), isBlind(request))),
  );

  app.post(`${oneSource}/plan`, options, async (request) => {
    const answer = await sync.plan(sourceIn(request), read(proposal, request.body), isBlind(request));
    return answer.need ? answer : planWithinReach(request, answer);
  });

  app.post(`${API_ROOT}/plan`, options, async (request) => planWithinReach(request, await judgeItems(request, parts)));
}
