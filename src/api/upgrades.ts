// Requests that turn into byte streams. They go through the routes like any other, so they are checked like any other.
import { type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { FastifyInstance, FastifyReply } from "fastify";
import { ApiError, STREAM_PROTOCOL } from "../resources/api.ts";

const upgradable = new WeakSet<Socket>();

export function routeUpgrades(app: FastifyInstance): void {
  const open = new Set<Socket>();
  app.server.on("upgrade", (request: IncomingMessage, socket: Socket, head: Buffer) => {
    upgradable.add(socket);
    open.add(socket);
    socket.on("close", () => open.delete(socket)).on("error", () => socket.destroy());
    socket.unshift(head);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on("finish", () => socket.end());
    app.routing(request, response);
  });
  app.addHook("preClose", async () => {
    for (const socket of open) socket.destroy();
  });
}

/** Refuses a request that asks for no upgrade to the protocol. Otherwise returns a function that takes its socket. */
export function handOver(reply: FastifyReply, protocol: string): () => Socket {
  const { socket, headers } = reply.request.raw;
  if (!upgradable.has(socket) || headers.upgrade !== protocol)
    throw new ApiError("BadRequest", `this route needs the headers Connection: Upgrade and Upgrade: ${protocol}`);
  return () => {
    reply.hijack().raw.detachSocket(socket);
    return socket;
  };
}

/** Like `handOver`, and the function grants the upgrade. A follower passes the headers with which the leader did. */
export function upgradeOf(
  reply: FastifyReply,
  granted: IncomingMessage["headers"] = { connection: "Upgrade", upgrade: STREAM_PROTOCOL },
): () => Socket {
  const takeSocket = handOver(reply, granted.upgrade as string);
  return () => {
    const socket = takeSocket();
    const lines = Object.entries(granted).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join("")}\r\n`);
    // Node's HTTPS server, unlike its HTTP server, would end our direction as soon as the peer ends its own.
    socket.allowHalfOpen = true;
    return socket;
  };
}
