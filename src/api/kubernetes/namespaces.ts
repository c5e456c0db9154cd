// A namespace needs no object here. kubectl is told that each exists, so that files which declare one can be applied.
import type { FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import { ApiError } from "../../resources/api.ts";
import { shortName } from "../../resources/field.ts";
import { LAST_APPLIED } from "../../resources/last-applied.ts";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import type { Row } from "../../resources/records.ts";
import { KINDS } from "../../resources/registry.ts";
import { forEachSliced } from "../../runtime/clock.ts";
import type { Form } from "../list.ts";
import type { Parts } from "../parts.ts";
import { reaches } from "../reach.ts";
import { listQuery, read } from "../requests.ts";
import { filterFor } from "../selectors.ts";
import { withLastApplied } from "./documents.ts";
import { formFor } from "./forms.ts";
import { CORE, paramsOf } from "./resources.ts";

const KIND = "Namespace";
const NOT_KEPT = '299 - "drover has no Namespace objects, so their labels and annotations are not kept"';

const mapping = z.record(z.string(), z.unknown()).nullish();
const namespaceBody = z
  .object({ metadata: z.object({ name: z.string().optional(), labels: mapping, annotations: mapping }).prefault({}) })
  .prefault({});

function rowFor(name: string): Row {
  return { kind: KIND, metadata: { name } };
}

/** As if its plainest manifest had been applied, so that applying that changes nothing. */
function show({ metadata: { name } }: Row): object {
  const declared = { apiVersion: CORE, kind: KIND, metadata: { name, annotations: {} } };
  return { ...withLastApplied(declared, declared), status: { phase: "Active" } };
}

function formOf(request: FastifyRequest): Form {
  return formFor(request, { apiVersion: CORE, name: KIND, show, cells: ({ metadata }) => ({ Name: metadata.name }) });
}

/** Those that have objects. */
export async function listNamespaces(request: FastifyRequest, { environment, store }: Parts): Promise<object> {
  const query = read(listQuery, request.query);
  if (query.watch || query.fieldSelector) throw new ApiError("BadRequest", "namespaces can only be listed");
  const names = new Set([DEFAULT_NAMESPACE, ...(request.caller?.namespaces ?? [])]);
  for (const kind of KINDS.filter(({ namespaced }) => namespaced))
    await forEachSliced(environment.clock, store.durable.all(kind), (row) =>
      names.add(row.metadata.namespace as string),
    );
  const seen = [...names].filter((name) => reaches(request.caller, name));
  const rows = seen.sort().map(rowFor).filter(filterFor(query));
  const { head, itemsKey, item } = formOf(request);
  return { ...head(rows[0]), metadata: {}, [itemsKey]: rows.map(item) };
}

export function touchNamespace(request: FastifyRequest, _: Parts, reply: FastifyReply): object {
  if (request.method === "DELETE")
    throw new ApiError("BadRequest", "a namespace is no object here, and cannot be deleted; delete what is in it");
  const { name, labels, annotations } = read(namespaceBody, request.body).metadata;
  if (Object.keys({ ...labels, ...annotations }).some((key) => key !== LAST_APPLIED)) reply.header("warning", NOT_KEPT);
  return formOf(request).alone(rowFor(read(shortName, paramsOf(request).namespace ?? name)));
}
