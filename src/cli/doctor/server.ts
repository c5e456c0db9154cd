// The server that commands would use, if there is one.
import { findConnection, localServers } from "../../client/connection.ts";
import { Transport } from "../../client/transport.ts";
import { ApiError } from "../../resources/api.ts";
import type { Check } from "./check.ts";

const PATIENCE_MS = 10_000;

async function lookAtServer(): Promise<string> {
  const connection = findConnection();
  const transport = new Transport(connection);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    for (const path of ["/readyz", "/apis"]) (await transport.open({ method: "GET", path, signal })).resume();
  } catch (error) {
    if (signal.aborted) throw new Error(`${connection.server} did not answer in time`);
    // An agent's token is known, and may read nothing.
    if (!(error instanceof ApiError && error.reason === "Forbidden")) throw error;
  } finally {
    transport.close();
  }
  return `${connection.server} is ready, and knows the token`;
}

function serverRemedy(error: Error): string {
  if (!(error instanceof ApiError))
    return "see that the server runs, and check DROVER_SERVER, DROVER_TOKEN and, for TLS, DROVER_CA";
  return error.reason === "Unauthorized"
    ? "set DROVER_TOKEN to one from drover token create, or to what the server's admin.token holds"
    : "read the server's log";
}

export function serverChecks(): Check[] {
  const isRequired = Boolean(process.env.DROVER_SERVER);
  if (!isRequired && localServers().length === 0) return [];
  return [{ name: "server", isRequired, neededFor: "commands and agents", look: lookAtServer, remedy: serverRemedy }];
}
