import type { FastifyInstance, FastifyRequest } from "fastify";
import { purge, restore, summaryOf, trashIn } from "../apply/trash.ts";
import type { TrashEntry } from "../reconcile/trash/entries.ts";
import type { Deed } from "../resources/audit.ts";
import { idOf } from "../resources/object.ts";
import { purgeRequest, restoreRequest, TRASH_PATH, type TrashSummary } from "../resources/trash.ts";
import { forEachSliced } from "../runtime/clock.ts";
import { FOR_READERS, needs } from "./access.ts";
import type { Parts } from "./parts.ts";
import { checkReach, onlyWithinReach } from "./reach.ts";
import { authorOf, read } from "./requests.ts";

function restoreIn({ body }: FastifyRequest): Partial<Deed> {
  const wish = read(restoreRequest, body);
  return { action: "restore", object: idOf(wish), detail: wish.replace ? "in place of its disks" : "" };
}

function purgeIn({ body }: FastifyRequest): Partial<Deed> {
  const wish = read(purgeRequest, body);
  return { action: "purge", object: idOf(wish), detail: wish.ids.join(", ") };
}

export function addTrashRoutes(app: FastifyInstance, { environment, store }: Parts): void {
  const { clock } = environment;
  // An entry holds its object's manifest, with any sensitive values, so only its summary may be shown.
  const summarized = async (entries: TrashEntry[]): Promise<{ items: TrashSummary[] }> => {
    const items: TrashSummary[] = [];
    await forEachSliced(clock, entries, (entry) => items.push(summaryOf(entry)));
    return { items };
  };
  const onceDurable = (entries: TrashEntry[]): Promise<object> => store.flushed().then(() => summarized(entries));
  app.get(TRASH_PATH, FOR_READERS, async (request) => {
    const { items } = await summarized(await store.readDurably((view) => trashIn(view, clock.now())));
    return { items: onlyWithinReach(request, items) };
  });
  app.post(
    `${TRASH_PATH}/restore`,
    needs("editor", { keepsToReach: true, audit: restoreIn, dryRuns: true }),
    (request) => {
      const author = authorOf(request);
      const wish = read(restoreRequest, request.body);
      checkReach(request, wish);
      const target = author.dryRun ? store.fork() : store;
      return onceDurable(target.write((draft) => restore(draft, wish, author, environment)));
    },
  );
  app.post(`${TRASH_PATH}/purge`, needs("admin", { audit: purgeIn, dryRuns: true }), (request) => {
    const wish = read(purgeRequest, request.body);
    const target = authorOf(request).dryRun ? store.fork() : store;
    return onceDurable(target.write((draft) => purge(draft, wish, clock.now())));
  });
}
