import { AccessClient } from "../../client/access.ts";
import { findConnection } from "../../client/connection.ts";
import type { AuditQuery } from "../../resources/audit.ts";
import { parseDuration } from "../../resources/field.ts";
import type { RotationRequest, TokenRequest, TokenSummary } from "../../resources/token.ts";
import { type ListOptions, printList } from "../print-list.ts";
import { age } from "../table.ts";
import { print, tell } from "../terminal.ts";

type CreateOptions = Omit<TokenRequest, "name" | "namespaces"> & { namespace?: string[] };

const client = (): AccessClient => new AccessClient(findConnection());

export async function createToken(name: string, { role, host, namespace, expiresIn }: CreateOptions): Promise<void> {
  const request = { name, role, host: host ?? (role === "agent" ? name : undefined), namespaces: namespace, expiresIn };
  print((await client().createToken(request)).token);
  if (request.host) tell(`On the host, run: drover agent --server URL --name ${request.host} --token-file FILE`);
}

function expiryOf({ expiresAt }: TokenSummary): string | undefined {
  return expiresAt && Date.parse(expiresAt) <= Date.now() ? "expired" : expiresAt;
}

export async function listTokens(options: ListOptions): Promise<void> {
  await printList((await client().tokens()).items, options, (token) => ({
    Name: token.name,
    Role: token.role,
    Host: token.host,
    Namespaces: token.namespaces?.join(","),
    Expires: expiryOf(token),
    Age: age(token.createdAt),
  }));
}

export async function rotateToken(name: string, request: RotationRequest): Promise<void> {
  print((await client().rotateToken(name, request)).token);
  tell(`The old secret works for at most ${request?.overlap} more.`);
}

export async function revokeToken(name: string): Promise<void> {
  await client().revokeToken(name);
  print(`token ${name} revoked`);
}

function startOf(since: string): string {
  const spanMs = parseDuration(since);
  const time = new Date(spanMs === undefined ? since : Date.now() - spanMs);
  // Date would take a bare number for a month or a year.
  if (Number.isNaN(time.getTime()) || (spanMs === undefined && !/^\d{4}-\d\d-\d\d/.test(since)))
    throw new Error("--since must be a duration such as 2h, or a time such as 2030-01-31T12:00Z");
  return time.toISOString();
}

export async function audit(object: string | undefined, options: AuditQuery & ListOptions): Promise<void> {
  const { output, since, ...query } = options;
  const { items } = await client().audit({ ...query, object, since: since && startOf(since) });
  await printList(items, { output }, (record) => ({
    Time: record.time,
    By: record.by,
    Action: record.action,
    Object: record.object,
    Message: record.detail,
  }));
  if (items.length === Number(query.limit)) tell(`These are the newest ${items.length}; --limit shows more.`);
}
