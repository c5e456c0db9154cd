// Byte streams to a guest: its serial log, its console and its ports.
import type { Duplex } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import type { StoredMachine } from "../reconcile/tables.ts";
import { ApiError } from "../resources/api.ts";
import { Machine } from "../resources/registry.ts";
import type { StreamTarget } from "../resources/vm.ts";
import { joinStreams } from "../runtime/join-streams.ts";
import { messageOf } from "../runtime/log.ts";
import { collectionRoute, durableObject } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { read, refIn } from "./requests.ts";
import { upgradeOf } from "./upgrades.ts";

const portParameter = z.object({ port: z.coerce.number().int().min(1).max(65_535) });

export function addStreamRoutes(app: FastifyInstance, { store, link }: Parts): void {
  const route = `${collectionRoute(Machine)}/:name`;

  async function open(request: FastifyRequest, target: StreamTarget): Promise<Duplex> {
    const machine = durableObject(store, refIn(Machine, request)) as StoredMachine;
    return link.openStream(machine, target).catch((error) => {
      throw error instanceof ApiError ? error : new ApiError("Conflict", messageOf(error));
    });
  }

  async function join(request: FastifyRequest, reply: FastifyReply, target: StreamTarget): Promise<void> {
    const upgrade = upgradeOf(reply);
    joinStreams(await open(request, target), upgrade());
  }

  app.get(`${route}/logs`, async (request, reply) => {
    const logs = await open(request, { to: "logs" });
    return reply.type("text/plain; charset=utf-8").header("x-content-type-options", "nosniff").send(logs.end());
  });
  app.get(`${route}/console`, (request, reply) => join(request, reply, { to: "console" }));
  app.get(`${route}/ports/:port`, (request, reply) =>
    join(request, reply, { to: "port", ...read(portParameter, request.params) }),
  );
}
