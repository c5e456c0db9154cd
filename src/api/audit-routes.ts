import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { AUDIT_PATH, type AuditRecord } from "../resources/audit.ts";
import { forEachSliced } from "../runtime/clock.ts";
import { PAGES_KEPT, recordsIn, type Trail } from "../store/audit.ts";
import type { Parts } from "./parts.ts";
import { read } from "./requests.ts";

const auditQuery = z.object({
  by: z.string().default(""),
  object: z.string().default(""),
  action: z.string().optional(),
  since: z.iso.datetime({ offset: true }).optional(),
  after: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).default(1000),
});

export function addAuditRoutes(app: FastifyInstance, { environment, store }: Parts): void {
  app.get(AUDIT_PATH, async (request) => {
    const { by, object, action, since, after, limit } = read(auditQuery, request.query);
    const earliest = since ? new Date(since).toISOString() : "";
    const matches = (record: AuditRecord): boolean =>
      record.time >= earliest &&
      record.by.includes(by) &&
      (action ?? record.action) === record.action &&
      (record.object.includes(object) || record.detail.includes(object));
    // The trails are read one after another, and a reader that goes on from the last revision must miss nothing.
    const { revision } = store.durable;
    const found: AuditRecord[] = [];
    function* candidates(trail: Trail): Iterable<AuditRecord> {
      const enough = found.length + limit;
      for (const record of recordsIn(store.durable, trail)) {
        if (record.revision <= after || found.length === enough) return;
        if (record.revision <= revision) yield record;
      }
    }
    for (const trail of Object.keys(PAGES_KEPT) as Trail[])
      await forEachSliced(environment.clock, candidates(trail), (record) => matches(record) && found.push(record));
    return { items: found.sort((one, other) => one.revision - other.revision).slice(-limit) };
  });
}
