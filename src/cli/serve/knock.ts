// A server that has lost its store and certificate can neither let an agent in nor be trusted by it. It still has to
// learn that this host has served before. Only the host's name is sent, so it does not matter who answers.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { HOSTS_PATH } from "../../resources/wire.ts";

const PATIENCE_MS = 2000;

export async function knock(servers: string[], host: string): Promise<void> {
  const options = { method: "POST", agent: false, rejectUnauthorized: false, signal: AbortSignal.timeout(PATIENCE_MS) };
  await Promise.allSettled(
    servers.map(async (server) => {
      const request = (server.startsWith("https:") ? https : http).request(
        `${server}${HOSTS_PATH}/${host}/knock`,
        options,
      );
      await once(request.on("error", () => {}).end(), "response");
      request.destroy();
    }),
  );
}
