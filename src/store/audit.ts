// Keeps the audit trail in the store, so that a record is durable with what it tells of. A record is one line of text
// on a small page: a burst of requests then costs the database a row for each page, and memory little but the text.
import type { AuditRecord, Deed } from "../resources/audit.ts";
import { defineTable, type Row } from "../resources/records.ts";
import type { Clock } from "../runtime/clock.ts";
import { shortened } from "../runtime/text.ts";
import type { Draft, Rows } from "./view.ts";

/** Each trail is bounded by itself, so that no flood of writes or refusals washes out what an admin did. */
export const PAGES_KEPT = { changes: 4096, admin: 1024, refusals: 256 } as const;
export type Trail = keyof typeof PAGES_KEPT;

const PAGE_CHARACTERS = 2048;
const LONGEST_FIELD = 1000;
const OPEN = "open";
const CONTROL = /\p{Cc}/gu;

/** `metadata.namespace` is the trail, and `metadata.name` the page's number once it is full. */
interface AuditPage extends Row {
  kind: "AuditPage";
  number: number;
  lines: string[];
}
const AuditPages = defineTable<AuditPage>("AuditPage");

const OPEN_KEYS = { changes: `changes/${OPEN}`, admin: `admin/${OPEN}`, refusals: `refusals/${OPEN}` };

function plain(text: string): string {
  return shortened(text, LONGEST_FIELD).replace(CONTROL, " ");
}

export function recordDeed(draft: Draft, clock: Clock, trail: Trail, { by, action, object, detail }: Deed): void {
  const line = [draft.revision + 1, clock.now(), plain(by), action, plain(object), plain(detail)].join("\t");
  let { number = 0, lines = [] } = draft.get(AuditPages, OPEN_KEYS[trail]) ?? {};
  if (lines.reduce((sum, each) => sum + each.length, 0) >= PAGE_CHARACTERS) {
    draft.put<AuditPage>({ kind: "AuditPage", metadata: { namespace: trail, name: String(number) }, number, lines });
    const oldest = draft.get(AuditPages, `${trail}/${number - PAGES_KEPT[trail]}`);
    if (oldest) draft.delete(oldest);
    [number, lines] = [number + 1, []];
  }
  const metadata = { namespace: trail, name: OPEN, resourceVersion: String(draft.revision + 1) };
  draft.rewrite({ kind: "AuditPage", metadata, number, lines: lines.concat(line) } as AuditPage);
}

function recordOf(line: string): AuditRecord {
  const [revision, time, by = "", action = "", object = "", detail = ""] = line.split("\t");
  return { time: new Date(Number(time)).toISOString(), revision: Number(revision), by, action, object, detail };
}

/** Newest first. It is safe to write between records. */
export function* recordsIn(rows: Rows, trail: Trail): Iterable<AuditRecord> {
  let page = rows.get(AuditPages, OPEN_KEYS[trail]);
  for (; page; page = rows.get(AuditPages, `${trail}/${page.number - 1}`)) yield* page.lines.toReversed().map(recordOf);
}
