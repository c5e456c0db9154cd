// What kubectl takes for a Kubernetes API server. It has a root of its own, and its code loads with its first request.
import type { FastifyBodyParser, FastifyInstance, FastifyRequest, RouteHandlerMethod } from "fastify";
import { KUBERNETES_ROOT, type WriteOptions } from "../../resources/api.ts";
import { Secret } from "../../resources/registry.ts";
import { type Access, FOR_READERS, needs } from "../access.ts";
import type { Parts } from "../parts.ts";
import { PATCH_TYPES, PROTOBUF_TYPE } from "./media-types.ts";

type Handlers = typeof import("./handlers.ts");

const VERSION_ROOTS = ["/api/v1", "/apis/:group/:version"];

function writerOf({ params }: FastifyRequest): Access {
  const { namespace, plural } = params as Record<string, string | undefined>;
  return namespace === undefined || plural === Secret.plural ? "admin" : "editor";
}

/** kubectl diff is a dry run, and a viewer may plan. */
function writerOrPlanner(request: FastifyRequest): Access {
  return (request.query as WriteOptions).dryRun === "All" ? "viewer" : writerOf(request);
}

/** The Writer records what is written. */
const FOR_WRITERS = needs(writerOrPlanner, { audit: false });
const FOR_DELETERS = needs(writerOf, { audit: false });

function addRoutes(app: FastifyInstance, parts: Parts): void {
  const run =
    (name: keyof Handlers): RouteHandlerMethod =>
    async (request, reply) =>
      (await import("./handlers.ts"))[name](request, parts, reply);

  const openApi = ["/openapi/:version", ...VERSION_ROOTS.map((root) => `/openapi/v3${root}`)];
  for (const path of ["/version", "/api", "/apis", ...VERSION_ROOTS, ...openApi])
    app.get(path, FOR_READERS, run("describeApi"));

  // A namespace needs no object, so these store nothing.
  app.get("/api/v1/namespaces", FOR_READERS, run("listNamespaces"));
  app.post("/api/v1/namespaces", FOR_READERS, run("touchNamespace"));
  app.route({
    method: ["GET", "PATCH", "DELETE"],
    url: "/api/v1/namespaces/:namespace",
    ...FOR_READERS,
    handler: run("touchNamespace"),
  });

  for (const root of VERSION_ROOTS) {
    for (const all of [`${root}/:plural`, `${root}/namespaces/:namespace/:plural`]) {
      app.get(all, FOR_READERS, run("list"));
      app.post(all, FOR_WRITERS, run("create"));
      app.get(`${all}/:name`, FOR_READERS, run("get"));
      app.put(`${all}/:name`, FOR_WRITERS, run("replace"));
      app.patch(`${all}/:name`, FOR_WRITERS, run("patch"));
      app.delete(`${all}/:name`, FOR_DELETERS, run("remove"));
    }
  }
  const scale = "/apis/:group/:version/namespaces/:namespace/:plural/:name/scale";
  app.get(scale, FOR_READERS, run("scale"));
  app.route({ method: ["PUT", "PATCH"], url: scale, ...FOR_WRITERS, handler: run("scale") });
}

export function addKubernetesRoutes(app: FastifyInstance, parts: Parts, parseJson: FastifyBodyParser<string>): void {
  app.register(
    async (scope) => {
      const { json, strategic, apply } = PATCH_TYPES;
      scope.addContentTypeParser<string>([json, strategic, apply], { parseAs: "string" }, parseJson);
      scope.addContentTypeParser(PROTOBUF_TYPE, { parseAs: "buffer" }, async (_: FastifyRequest, body: Buffer) =>
        (await import("./protobuf.ts")).decode(body),
      );
      // kubectl scale names none.
      scope.addHook("onRequest", async ({ raw }) => {
        raw.headers["content-type"] ??= "application/json";
      });
      addRoutes(scope, parts);
    },
    { prefix: KUBERNETES_ROOT },
  );
}
