import { X509Certificate } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Deed } from "../resources/audit.ts";
import { joinToken, rotationRequest, TOKENS_PATH, tokenRequest } from "../resources/token.ts";
import { fingerprintOf } from "../runtime/fingerprint.ts";
import { needs } from "./access.ts";
import { read } from "./requests.ts";
import type { Tokens } from "./tokens.ts";

/** A certificate from an authority is trusted through that authority, and may get a new key at any renewal. */
function pinOf(pem: string): string | undefined {
  const certificate = new X509Certificate(pem);
  return certificate.verify(certificate.publicKey) ? fingerprintOf(certificate) : undefined;
}

function creationIn({ body }: FastifyRequest): Partial<Deed> {
  const { name, ...terms } = read(tokenRequest, body);
  const detail = Object.entries(terms).map(([term, value]) => `${term} ${value}`);
  return { action: "create", object: `Token/${name}`, detail: detail.join("; ") };
}

export function addTokenRoutes(app: FastifyInstance, tokens: Tokens, certificate: string | undefined): void {
  app.get(TOKENS_PATH, () => ({ items: tokens.list() }));
  app.post(TOKENS_PATH, needs("admin", { audit: creationIn }), async (request, reply) => {
    const secret = await tokens.create(read(tokenRequest, request.body));
    reply.code(201);
    return { token: joinToken(secret, certificate && pinOf(certificate)) };
  });
  app.post<{ Params: { name: string } }>(`${TOKENS_PATH}/:name/rotate`, async ({ params, body, raw }) => {
    const secret = await tokens.rotate(params.name, read(rotationRequest, body).overlap, raw.socket);
    return { token: joinToken(secret, certificate && pinOf(certificate)) };
  });
  app.delete<{ Params: { name: string } }>(
    `${TOKENS_PATH}/:name`,
    needs("admin", { audit: () => ({ action: "revoke" }) }),
    async (request) => {
      await tokens.revoke(request.params.name, request.raw.socket);
      return {};
    },
  );
}
