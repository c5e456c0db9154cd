// Lists as kubectl asks for them: of objects, or as a table that it only has to print.
import type { FastifyRequest } from "fastify";
import ms from "ms";
import type { Row } from "../../resources/records.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Form } from "../list.ts";

const META = "meta.k8s.io/v1";

export type Cells = Record<string, string | number | undefined>;

/** How the rows of one resource look. */
export interface Look<R extends Row> {
  apiVersion: string;
  name: string;
  show(row: R): object;
  /** By heading. Every row must have the same. */
  cells(row: R): Cells;
  /** The headings that only -o wide shows. */
  wide?: string[];
}

export function ageOf(clock: Clock, timestamp: string): string {
  return ms(Math.max(1000, clock.now() - Date.parse(timestamp)));
}

export function wantsTable({ headers }: FastifyRequest): boolean {
  return /^[^,]*\bas=Table\b/.test(headers.accept ?? "");
}

function tableForm({ query }: FastifyRequest, { show, cells, wide = [] }: Look<Row>): Form {
  // --sort-by asks for whole objects. Otherwise kubectl reads only namespaces and labels.
  const isWhole = (query as { includeObject?: string }).includeObject === "Object";
  const column = (name: string): object => ({
    name,
    type: "string",
    format: name === "Name" ? "name" : "",
    description: "",
    priority: wide.includes(name) ? 1 : 0,
  });
  const head = (first: Row | undefined): object => ({
    apiVersion: META,
    kind: "Table",
    columnDefinitions: (first ? Object.keys(cells(first)) : ["Name"]).map(column),
  });
  const item = (row: Row): object => ({
    // Scripts cut rows at spaces, so only the message, which comes last, may be blank.
    cells: Object.entries(cells(row)).map(([name, cell]) => String(cell ?? "") || (name === "Message" ? "" : "<none>")),
    object: isWhole ? show(row) : { apiVersion: META, kind: "PartialObjectMetadata", metadata: row.metadata },
  });
  const alone = (row: Row): object => ({
    ...head(row),
    metadata: { resourceVersion: row.metadata.resourceVersion },
    rows: [item(row)],
  });
  return { head, itemsKey: "rows", item, alone };
}

export function formFor<R extends Row>(request: FastifyRequest, look: Look<R>): Form {
  if (wantsTable(request)) return tableForm(request, look);
  const { apiVersion, name, show } = look as Look<Row>;
  return { head: () => ({ apiVersion, kind: `${name}List` }), itemsKey: "items", item: show, alone: show };
}
