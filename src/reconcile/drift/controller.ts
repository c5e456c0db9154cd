// Reports stray guests, and sees to it that no Drift record outlives its cause.

import { type Drift, Drifts, hasEnded, QUIET_MS } from "../../resources/drift.ts";
import { parseId } from "../../resources/object.ts";
import { Cluster, Machine } from "../../resources/registry.ts";
import { timestamp } from "../../runtime/clock.ts";
import { type Controller, isDeleting, isRedeclared, watch } from "../controller.ts";
import { Strays } from "../tables.ts";
import { restate } from "./record.ts";
import { objectAt } from "./suspensions.ts";

/** Several guests of one name may be astray, so these records go by the stray's own key. */
const STRAY = "stray/";

export const strayController: Controller = {
  name: "stray",
  watches: [watch(Strays, ({ key, before, after }) => (before ?? after)?.vm && [key])],
  reconcile(draft, key, { clock }) {
    const stray = draft.get(Strays, key);
    const known = draft.get(Drifts, STRAY + key);
    if (!stray) return void (known && draft.delete(known));
    const object = parseId(stray.heir);
    draft.put<Drift>({
      kind: "Drift",
      metadata: { name: STRAY + key },
      level: "reality",
      object,
      root: object,
      labels: {},
      summary: `a stray guest of this name is on pool ${stray.pool}`,
      fields: [{ path: "vm", actual: `${stray.id} on host ${stray.host}` }],
      since: known?.since ?? timestamp(clock),
      state: "Reported",
      note: "drover destroys no guest that it does not know; a new Machine of its name takes it over",
      heals: 0,
      stray: true,
    });
  },
};

export const driftController: Controller = {
  name: "drift",
  watches: [
    watch(Drifts, ({ key, after }) => (after && !after.stray ? [key] : undefined)),
    ...[Machine, Cluster].map((kind) =>
      watch(kind, (change, view) =>
        change.before && view.size(Drifts) > 0 && isRedeclared(change)
          ? [`reality/${change.kind}/${change.key}`]
          : undefined,
      ),
    ),
  ],
  reconcile(draft, key, { clock }) {
    const drift = draft.get(Drifts, key);
    if (!drift) return;
    if (hasEnded(drift)) {
      const againInMs = Date.parse(drift.endedAt as string) + QUIET_MS - clock.now();
      return againInMs > 0 ? { againInMs } : void draft.delete(drift);
    }
    if (drift.level !== "reality") return;
    const object = objectAt(draft, drift.object);
    if (!object || isDeleting(object))
      restate(draft, clock, drift, { state: "Resolved", note: `the ${drift.object.kind.toLowerCase()} was deleted` });
  },
};
