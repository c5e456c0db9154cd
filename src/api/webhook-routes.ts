import { randomUUID } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { isAuthentic, webhookSecretOf } from "../../sync/forge/webhook.ts";
import { ApiError } from "../resources/api.ts";
import { needs } from "./access.ts";
import type { Parts } from "./parts.ts";

export function addWebhookRoutes(app: FastifyInstance, { store, sync }: Parts): void {
  app.register(async (scope) => {
    // A signature covers the bytes as they were sent, so nothing may parse them.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _body, done) => done(null));
    scope.post<{ Params: { name: string } }>(
      "/hooks/:name",
      needs("public"),
      async ({ params, headers, raw }, reply) => {
        // A source that takes no webhooks is refused in the same way, so that a stranger learns no names.
        const secret = webhookSecretOf(store.durable, params.name) ?? randomUUID();
        if (!(await isAuthentic(secret, headers, raw.iterator({ destroyOnReturn: false }))))
          throw new ApiError(
            "Unauthorized",
            "the signature or token does not match the webhookSecret of such a Source",
          );
        // A forge waits only seconds, and the outcome of the look is in the Source's status.
        sync.syncNow(params.name).catch(() => {});
        return reply.code(202).send({ triggered: params.name });
      },
    );
  });
}
