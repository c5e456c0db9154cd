// Reads a request's parameters and body into typed values, or refuses it.

import { isIP } from "node:net";
import type { FastifyRequest } from "fastify";
import * as z from "zod";
import { errorFor } from "../apply/refusals.ts";
import type { SingleWrite } from "../apply/writer.ts";
import { ApiError, type WriteOptions } from "../resources/api.ts";
import type { FieldProblem, Kind } from "../resources/kind.ts";
import { isMapping, type ManifestResult, quoted, readManifest } from "../resources/manifest.ts";
import { API_VERSION, type Manifest, type ObjectRef } from "../resources/object.ts";
import { FORWARDED_HEADER } from "../resources/servers.ts";
import { oversizeOfObject } from "./body-size.ts";

const ISSUES_SHOWN = 10;

const flag = z.stringbool().optional();
const count = z.coerce.number().int().min(0).optional();

export const listQuery = z.object({
  labelSelector: z.string().optional(),
  fieldSelector: z.string().optional(),
  limit: count,
  continue: z.string().optional(),
  watch: flag,
  resourceVersion: count,
});

const writeQuery = z.object({
  terraform: z
    .string()
    .regex(/^[\w][-\w. /]{0,127}$/, "must be up to 128 letters, digits, spaces and - _ . /")
    .optional(),
  force: flag,
  adopt: flag,
  dryRun: z.literal("All").optional(),
});

const NO_QUERY = writeQuery.parse({});
const THE_API = { type: "api" } as const;

const deleteOptions = z
  .object({
    preconditions: z.object({ uid: z.string().optional(), resourceVersion: z.string().optional() }).default({}),
    dryRun: z.array(z.literal("All")).optional(),
  })
  .prefault({});

export function read<T extends z.ZodType>(schema: T, input: unknown): z.output<T> {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  throw new ApiError(
    "BadRequest",
    error.issues
      .slice(0, ISSUES_SHOWN)
      .map(({ path, message }) => `${path.join(".") || "the body"}: ${message}`)
      .join("; "),
  );
}

export function refuseDryRun({ query }: FastifyRequest): void {
  if ((query as WriteOptions).dryRun !== undefined)
    throw new ApiError("BadRequest", "this call has no dry run, so nothing was done");
}

/** For the record of who did something. */
export function callerOf({ caller, ip, headers, socket }: FastifyRequest): string {
  // Anybody can send the header, so it adds to the address and never stands in for it.
  const origin = headers[FORWARDED_HEADER] as string | undefined;
  const from = origin && isIP(origin) ? `${socket.remoteAddress ?? ip} for ${origin}` : ip;
  return `${!caller ? "a stranger" : caller.name ? `token ${caller.name}` : "the admin token"} from ${from}`;
}

/** A viewer's dry run shows what an admin's write would do, so it is trusted too. */
export function authorOf(request: FastifyRequest): SingleWrite {
  const hasQuery = Object.keys(request.query as object).length > 0;
  const { terraform, force, adopt, dryRun } = hasQuery ? read(writeQuery, request.query) : NO_QUERY;
  const owner = terraform === undefined ? THE_API : ({ type: "terraform", name: terraform } as const);
  const editor = request.caller?.role === "editor";
  return { owner, trusted: !editor, editor, force, adopt, by: callerOf(request), dryRun: dryRun !== undefined };
}

/** A dry run may be asked for in the query or in the body. */
export function deletionIn(request: FastifyRequest): {
  preconditions: z.output<typeof deleteOptions>["preconditions"];
  author: SingleWrite;
} {
  const { preconditions, dryRun } = read(deleteOptions, request.body);
  const author = authorOf(request);
  author.dryRun ||= Boolean(dryRun?.length);
  return { preconditions, author };
}

export function refIn(kind: Kind, request: FastifyRequest): ObjectRef {
  const { name = "", namespace } = request.params as Partial<ObjectRef>;
  return { kind: kind.kind, name, namespace };
}

/** Names a document that may not be valid, repeating nothing that is not a plain name. */
function labelFor(document: unknown): ObjectRef {
  const { kind, metadata } = isMapping(document) ? document : ({} as Record<string, unknown>);
  const shown = (word: unknown, otherwise: string): string =>
    quoted(word).startsWith('"') ? (word as string) : otherwise;
  return { kind: shown(kind, "object"), name: shown(isMapping(metadata) && metadata.name, "(unnamed)") };
}

export function invalid(document: unknown, problems: FieldProblem[], item?: number): Parameters<typeof errorFor>[0] {
  return problems.map((problem) => ({ ...problem, reason: "Invalid", ref: labelFor(document), item }));
}

export function readObject(document: unknown): ManifestResult {
  const oversize = oversizeOfObject(document);
  return oversize ? { problems: [{ path: [], message: oversize }] } : readManifest(document);
}

/** The path supplies what the body leaves out, and the two must not disagree. */
export function manifestIn(body: unknown, { kind, name, namespace }: ObjectRef): Manifest {
  if (!isMapping(body)) throw new ApiError("BadRequest", "the body must be a JSON object");
  const written = body.metadata ?? {};
  const metadata = isMapping(written)
    ? { ...written, name: written.name ?? (name || undefined), namespace: written.namespace ?? namespace }
    : written;
  const document = { apiVersion: API_VERSION, kind, ...body, metadata };
  const { manifest, problems } = readObject(document);
  if (problems) throw errorFor(invalid(document, problems));
  if (
    manifest.kind !== kind ||
    manifest.metadata.namespace !== namespace ||
    (name && manifest.metadata.name !== name)
  ) {
    throw new ApiError("BadRequest", "the kind, namespace and name in the body must be those in the path");
  }
  return manifest;
}
