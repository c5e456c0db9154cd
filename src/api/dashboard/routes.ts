// The dashboard's own routes. What stands behind them is loaded when a browser first asks.
import type { FastifyInstance } from "fastify";
import * as z from "zod";
import { ApiError } from "../../resources/api.ts";
import { FEED_PATH, LINE_PATH } from "../../resources/dashboard.ts";
import { describeRef, parseId } from "../../resources/object.ts";
import { findKind } from "../../resources/registry.ts";
import type { Caller } from "../../resources/token.ts";
import { needs } from "../access.ts";
import { durableObject } from "../object-routes.ts";
import type { Parts } from "../parts.ts";
import { read } from "../requests.ts";
import { webSocketOf } from "../web-sockets.ts";
import type { Feeds } from "./feeds.ts";

const lineQuery = z.object({ of: z.string() });

/** `isBehind` tells whether this server has lost touch with a database that it shares. */
export function addDashboardRoutes(app: FastifyInstance, parts: Parts, isBehind: () => boolean): void {
  for (const path of ["/", "/ui/files/:name"]) {
    app.get<{ Params: { name?: string } }>(path, needs("public"), async ({ params }, reply) =>
      (await import("./files.ts")).sendFile(reply, params.name),
    );
  }

  const forViewers = needs("viewer", { keepsToReach: true, forSessions: true });
  let feeds: Feeds | undefined;
  app.get(FEED_PATH, forViewers, async ({ caller }, reply) => {
    const [accept, { Feeds }] = await Promise.all([webSocketOf(reply), import("./feeds.ts")]);
    accept((socket) => {
      feeds ??= new Feeds(parts, isBehind);
      feeds.serve(socket, caller as Caller);
    });
  });

  app.get(LINE_PATH, forViewers, async ({ query, caller }) => {
    const ref = parseId(read(lineQuery, query).of);
    if (!findKind(ref.kind)) throw new ApiError("NotFound", `${describeRef(ref)} was not found`);
    return { line: await parts.sync.lineOf(durableObject(parts.store, ref, caller)) };
  });
}
