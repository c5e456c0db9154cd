// Runs a readiness check over a connection to the guest.
import { once } from "node:events";
import http from "node:http";
import type { Socket } from "node:net";
import type { ReadinessCheck } from "../../resources/readiness.ts";

/** Rejects, with a reason that stays the same while the cause does. It repeats nothing that the guest wrote. */
export async function checkOver(socket: Socket, { http: wanted, timeout }: ReadinessCheck): Promise<void> {
  try {
    if (!wanted) return;
    const { port, path } = wanted;
    const signal = AbortSignal.timeout(timeout);
    const headers = { host: `localhost:${port}`, "user-agent": "drover-readiness" };
    const request = http.get({ createConnection: () => socket, path, headers, signal }).on("error", () => {});
    const [{ statusCode }] = await once(request, "response").catch((cause) => {
      throw new Error(`GET ${path} on port ${port} got no ${signal.aborted ? "answer in time" : "HTTP answer"}`, {
        cause,
      });
    });
    if (statusCode < 200 || statusCode >= 400)
      throw new Error(`GET ${path} on port ${port} was answered with ${statusCode}`);
  } finally {
    socket.destroy();
  }
}
