// Byte streams to a guest: its serial log, its console and its ports.
import { type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import type { StoredMachine } from "../reconcile/tables.ts";
import { ApiError, STREAM_PROTOCOL } from "../resources/api.ts";
import { Machine } from "../resources/registry.ts";
import type { StreamTarget } from "../resources/vm.ts";
import { messageOf } from "../runtime/log.ts";
import { collectionRoute, durableObject } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { read, refIn } from "./requests.ts";

const portParameter = z.object({ port: z.coerce.number().int().min(1).max(65_535) });

export function addStreamRoutes(app: FastifyInstance, { store, link }: Parts): void {
  const route = `${collectionRoute(Machine)}/:name`;
  const upgraded = new Set<Socket>();

  // An upgrade goes through the routes like any other request, so that it is checked like any other.
  app.server.on("upgrade", (request: IncomingMessage, socket: Socket, head: Buffer) => {
    upgraded.add(socket);
    socket.on("close", () => upgraded.delete(socket)).on("error", () => socket.destroy());
    socket.unshift(head);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on("finish", () => socket.end());
    app.routing(request, response);
  });
  app.addHook("preClose", async () => {
    for (const socket of upgraded) socket.destroy();
  });

  async function open(request: FastifyRequest, target: StreamTarget): Promise<Duplex> {
    const machine = durableObject(store, refIn(Machine, request)) as StoredMachine;
    return link.openStream(machine, target).catch((error) => {
      throw error instanceof ApiError ? error : new ApiError("Conflict", messageOf(error));
    });
  }

  async function join(request: FastifyRequest, reply: FastifyReply, target: StreamTarget): Promise<void> {
    const { socket, headers } = request.raw;
    if (!upgraded.has(socket) || headers.upgrade !== STREAM_PROTOCOL) {
      throw new ApiError(
        "BadRequest",
        `this route needs the headers Connection: Upgrade and Upgrade: ${STREAM_PROTOCOL}`,
      );
    }
    const guest = await open(request, target);
    reply.hijack().raw.detachSocket(socket);
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${STREAM_PROTOCOL}\r\n\r\n`);
    pipeline(socket, guest, socket, () => {
      guest.destroy();
      socket.destroy();
    });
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
