// Drift, suspensions and the test of an Alert.
import type { FastifyInstance } from "fastify";
import { driftReport } from "../../sync/drift/list.ts";
import { dismissDrift } from "../apply/forced.ts";
import { resume, suspend } from "../apply/suspend.ts";
import { DRIFT_PATH } from "../resources/drift.ts";
import type { ObjectRef } from "../resources/object.ts";
import { Alert, KINDS } from "../resources/registry.ts";
import { suspendRequest } from "../resources/suspension.ts";
import { FOR_READERS, needs } from "./access.ts";
import { collectionRoute } from "./object-routes.ts";
import type { Parts } from "./parts.ts";
import { reaches } from "./reach.ts";
import { callerOf, read, refIn } from "./requests.ts";

export function addDriftRoutes(app: FastifyInstance, { environment: { clock }, store, alerter }: Parts): void {
  app.get(DRIFT_PATH, FOR_READERS, async ({ caller }) => {
    const { items, suspensions } = await store.readDurably(driftReport);
    const isReached = ({ object }: { object: ObjectRef }): boolean => reaches(caller, object.namespace);
    return { items: items.filter(isReached), suspensions: suspensions.filter(isReached) };
  });

  for (const kind of KINDS) {
    const one = `${collectionRoute(kind)}/:name`;
    app.post(`${one}/suspend`, async (request) => {
      const terms = { ...read(suspendRequest, request.body), by: callerOf(request) };
      const { object, until, by, reason } = await store.writeDurably((draft) =>
        suspend(draft, clock, refIn(kind, request), terms),
      );
      return { object, until, by, reason };
    });
    app.post(`${one}/resume`, async (request) => ({
      resumed: await store.writeDurably((draft) => resume(draft, clock, refIn(kind, request), callerOf(request))),
    }));
    app.delete(`${one}/drift`, needs("admin", { audit: () => ({ action: "dismiss" }) }), async (request) => {
      await store.writeDurably((draft) => dismissDrift(draft, clock, refIn(kind, request), callerOf(request)));
      return { dismissed: true };
    });
  }

  app.post(`${collectionRoute(Alert)}/:name/test`, async (request) => {
    await alerter.test(refIn(Alert, request).name, callerOf(request));
    return { delivered: true };
  });
}
