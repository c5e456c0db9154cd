// Where agents connect, and where operators see and fence hosts.
import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { summarizeHosts } from "../reconcile/hosts/summary.ts";
import { objectName } from "../resources/field.ts";
import { HOSTS_PATH } from "../resources/wire.ts";
import { needs } from "./access.ts";
import type { Parts } from "./parts.ts";
import { read } from "./requests.ts";
import { upgradeOf } from "./upgrades.ts";

const ofHost = z.object({ host: objectName });
const ofStream = ofHost.extend({ stream: z.string() });

export function addHostRoutes(app: FastifyInstance, { store, agents, link }: Parts): void {
  app.get(HOSTS_PATH, needs("viewer"), async () => ({ items: await store.readDurably(summarizeHosts) }));
  app.post(`${HOSTS_PATH}/:host/fence`, async (request) => {
    await agents.liveness.fence(read(ofHost, request.params).host);
    return {};
  });
  // The answer is the same for any name, so that a stranger learns none.
  app.post(`${HOSTS_PATH}/:host/knock`, needs("public"), (request) => {
    link.knocked(read(ofHost, request.params).host);
    return {};
  });
  app.get(`${HOSTS_PATH}/:host/link`, needs("agent"), (request, reply) => {
    agents.accept(read(ofHost, request.params).host, upgradeOf(reply)());
  });
  app.get(`${HOSTS_PATH}/:host/streams/:stream`, needs("agent"), (request, reply) => {
    const { host, stream } = read(ofStream, request.params);
    agents.dialledBack(host, stream, upgradeOf(reply));
  });
}
