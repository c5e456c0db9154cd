import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Deed } from "../resources/audit.ts";
import { joinToken, rotationRequest, TOKENS_PATH, tokenRequest } from "../resources/token.ts";
import { needs } from "./access.ts";
import { read } from "./requests.ts";
import type { TlsSource } from "./tls.ts";
import type { Tokens } from "./tokens.ts";

function creationIn({ body }: FastifyRequest): Partial<Deed> {
  const { name, ...terms } = read(tokenRequest, body);
  const detail = Object.entries(terms).map(([term, value]) => `${term} ${value}`);
  return { action: "create", object: `Token/${name}`, detail: detail.join("; ") };
}

export function addTokenRoutes(app: FastifyInstance, tokens: Tokens, tls: TlsSource | undefined): void {
  app.get(TOKENS_PATH, () => ({ items: tokens.list() }));
  app.post(TOKENS_PATH, needs("admin", { audit: creationIn }), async (request, reply) => {
    const pins = tls?.pins();
    const secret = await tokens.create(read(tokenRequest, request.body));
    reply.code(201);
    return { token: joinToken(secret, pins) };
  });
  app.post<{ Params: { name: string } }>(`${TOKENS_PATH}/:name/rotate`, async ({ params, body }, reply) => {
    const pins = tls?.pins();
    const secret = await tokens.rotate(params.name, read(rotationRequest, body).overlap, reply);
    return { token: joinToken(secret, pins) };
  });
  app.delete<{ Params: { name: string } }>(
    `${TOKENS_PATH}/:name`,
    needs("admin", { audit: () => ({ action: "revoke" }) }),
    async (request, reply) => {
      await tokens.revoke(request.params.name, reply);
      return {};
    },
  );
}
