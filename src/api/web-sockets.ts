// A browser's only way to a stream. WebSockets also do not count against its six connections to a server.
import type { Duplex } from "node:stream";
import type { FastifyReply } from "fastify";
import type { WebSocket } from "ws";
import { SOCKET_PROTOCOL } from "../resources/dashboard.ts";
import { handOver } from "./upgrades.ts";

export const WEB_SOCKET = "websocket";
const LONGEST_MESSAGE_BYTES = 2 ** 20;

/** Refuses a request that asks for no WebSocket. Otherwise resolves to a function that grants it. */
export async function webSocketOf(reply: FastifyReply): Promise<(use: (socket: WebSocket) => void) => void> {
  const takeSocket = handOver(reply, WEB_SOCKET);
  const { WebSocketServer } = await import("ws");
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: LONGEST_MESSAGE_BYTES,
    // The default would be the first on offer, which may be the one with the secret.
    handleProtocols: (offered) => offered.has(SOCKET_PROTOCOL) && SOCKET_PROTOCOL,
  });
  return (use) =>
    server.handleUpgrade(reply.request.raw, takeSocket(), Buffer.alloc(0), (socket) =>
      use(socket.on("error", () => socket.terminate())),
    );
}

/** Like `webSocketOf`, for a byte stream. */
export async function webStreamOf(reply: FastifyReply): Promise<(use: (stream: Duplex) => void) => void> {
  const [accept, { createWebSocketStream }] = await Promise.all([webSocketOf(reply), import("ws")]);
  return (use) => accept((socket) => use(createWebSocketStream(socket)));
}
