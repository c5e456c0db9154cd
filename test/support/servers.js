// Real servers on one real PostgreSQL database.
import { onTestFinished } from "vitest";
import { Client } from "../../src/client/client.ts";
import { Machine } from "../../src/resources/registry.ts";
import { startServer, until } from "./server.js";

export const DROVER_KEY = Buffer.alloc(32, 9).toString("base64");

/** It is killed when the test ends. The first on a database leads. */
export async function startShared(database, { args = [], env, ...rest } = {}) {
  const server = await startServer({ args: ["--database", database, ...args], env: { DROVER_KEY, ...env }, ...rest });
  onTestFinished(() => server.kill());
  return server;
}

export function leads({ log }) {
  return log.findLast((line) => /"msg":"(leading|following)"/.test(line))?.includes('"msg":"leading"') === true;
}

/** A client that has the addresses of all. */
export function clientOf(servers, settings = {}) {
  const client = new Client({ server: servers.map(({ url }) => url).join(), token: servers[0].token, ...settings });
  onTestFinished(() => client.close());
  return client;
}

export function reaches(client, name, state = "Running") {
  return until(async () => {
    const found = await client.get(Machine, { name });
    return found.status.state === state && found;
  });
}
