// A server that stops first answers the requests that it has begun, and ends its watches as a stream ends.
import type { ServerResponse } from "node:http";
import type { Server, Socket } from "node:net";
import type { FastifyInstance } from "fastify";
import { type Clock, sleep } from "../runtime/clock.ts";

const PATIENCE_MS = 10_000;
const LOOK_EVERY_MS = 10;

const endless = new Map<ServerResponse, () => void>();

/** For a response that would never end by itself. `stop` must keep it from being written to again. */
export function endAtShutdown(response: ServerResponse, stop: () => void): void {
  endless.set(response, stop);
  response.on("close", () => endless.delete(response));
}

export function finishRequestsAtClose(app: FastifyInstance, clock: Clock): void {
  const { server } = app;
  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
  app.addHook("preClose", async () => {
    if (!server.listening) return;
    server.close();
    for (const until = clock.elapsed() + PATIENCE_MS; sockets.size > 0 && clock.elapsed() < until; ) {
      for (const [response, stop] of endless) {
        if ((response.socket as { server?: Server } | null)?.server !== server) continue;
        stop();
        response.end();
      }
      await sleep(clock, LOOK_EVERY_MS);
      server.closeIdleConnections();
      // Node does not count a connection as idle before its first request.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }
    for (const socket of sockets) socket.destroy();
  });
}
