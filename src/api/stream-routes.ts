// Byte streams to a guest: its serial log, its console and its ports.

import type { Duplex } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import { takesSecret } from "../apply/editors.ts";
import type { StoredMachine } from "../reconcile/tables.ts";
import { ApiError } from "../resources/api.ts";
import { describeRef, refOf } from "../resources/object.ts";
import { Machine } from "../resources/registry.ts";
import type { StreamTarget } from "../resources/vm.ts";
import { joinStreams } from "../runtime/join-streams.ts";
import { messageOf } from "../runtime/log.ts";
import { isBlind, needs } from "./access.ts";
import type { Auditor } from "./auditor.ts";
import { collectionRoute, objectIn } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { whenOver } from "./request-end.ts";
import { read } from "./requests.ts";
import { upgradeOf } from "./upgrades.ts";
import { WEB_SOCKET, webStreamOf } from "./web-sockets.ts";

const portParameter = z.object({ port: z.coerce.number().int().min(1).max(65_535) });

export function addStreamRoutes(app: FastifyInstance, { store, link }: Parts, auditor: Auditor): void {
  const route = `${collectionRoute(Machine)}/:name`;

  async function open(request: FastifyRequest, target: StreamTarget): Promise<Duplex> {
    const machine = objectIn(store, Machine, request) as StoredMachine;
    if (isBlind(request) && takesSecret(machine)) {
      const name = describeRef(refOf(machine));
      throw new ApiError("Forbidden", `${name} takes values from a Secret, so only an admin may reach into it`);
    }
    await auditor.note(request);
    return link.openStream(machine, target).catch((error) => {
      throw error instanceof ApiError ? error : new ApiError("Conflict", messageOf(error));
    });
  }

  async function joinBrowser(request: FastifyRequest, reply: FastifyReply, target: StreamTarget): Promise<void> {
    const accept = await webStreamOf(reply);
    const guest = await open(request, target);
    // A browser cannot end one direction alone, and its handshake may yet fail.
    whenOver(reply, () => guest.on("error", () => {}).destroy());
    accept((browser) => joinStreams(guest, browser));
  }

  async function join(request: FastifyRequest, reply: FastifyReply, target: StreamTarget): Promise<void> {
    if (request.headers.upgrade === WEB_SOCKET) return joinBrowser(request, reply, target);
    const upgrade = upgradeOf(reply);
    joinStreams(await open(request, target), upgrade());
  }

  app.get(`${route}/logs`, needs("editor", { forSessions: true }), async (request, reply) => {
    const logs = await open(request, { to: "logs" });
    return reply.type("text/plain; charset=utf-8").header("x-content-type-options", "nosniff").send(logs.end());
  });
  app.get(`${route}/console`, needs("editor", { forSessions: true }), (request, reply) =>
    join(request, reply, { to: "console" }),
  );
  app.get(
    `${route}/ports/:port`,
    needs("editor", { audit: (request) => ({ detail: `port ${read(portParameter, request.params).port}` }) }),
    (request, reply) => join(request, reply, { to: "port", ...read(portParameter, request.params) }),
  );
}
