// Wakes a set when it, a member, a member's host or anything that its template names has changed.

import { withStatus } from "../../resources/conditions.ts";
import type { Resource } from "../../resources/object.ts";
import { Image, KeyPair, MachineClass, MachineSet, Secret } from "../../resources/registry.ts";
import type { Change } from "../../store/view.ts";
import { type Controller, isDeleting, isRedeclared, watch } from "../controller.ts";
import { idsIn } from "../image-names.ts";
import { machinesByHost, referrersIn } from "../indexes.ts";
import { Hosts, Machines, Strays } from "../tables.ts";
import { censusOf, isLost } from "./cohorts.ts";
import { Sets, type StoredSet, setKeyOf } from "./members.ts";
import { prefixTermsOf, setsByPrefix } from "./names.ts";
import { storeStatus } from "./status.ts";
import { type Template, templateOf } from "./template.ts";
import { Tending } from "./tending.ts";

/** An approval lapses with the revision that it was given for. */
function withRevision(set: StoredSet, { bootDigest }: Template): StoredSet {
  if (bootDigest === undefined || bootDigest === set.internal?.bootDigest) return set;
  const approved = set.internal?.approved === bootDigest ? bootDigest : undefined;
  return { ...withStatus(set, { revision: (set.status.revision ?? 0) + 1 }), internal: { bootDigest, approved } };
}

function isApprovedAnew({ before, after }: Change<StoredSet>): boolean {
  return (
    before?.metadata.annotations !== after?.metadata.annotations ||
    before?.internal?.approved !== after?.internal?.approved
  );
}

export const setController: Controller = {
  name: "set",
  watches: [
    watch(Sets, (change) => (isRedeclared(change) || isApprovedAnew(change) ? [change.key] : undefined)),
    watch(Machines, ({ before, after }) => {
      const machine = before ?? after;
      const key = machine && setKeyOf(machine);
      return key === undefined ? undefined : [key];
    }),
    ...[MachineClass, Image, KeyPair, Secret].map(({ kind }) =>
      watch({ kind }, (change, view) =>
        isRedeclared(change as Change<Resource>)
          ? [...idsIn(change as Change<Resource>)].flatMap((id) => [...view.keys(referrersIn(MachineSet), id)])
          : [],
      ),
    ),
    watch(Hosts, ({ key, before, after }, view) =>
      isLost(before) === isLost(after) ? [] : view.find(machinesByHost, key).flatMap((each) => setKeyOf(each) ?? []),
    ),
    watch(
      Strays,
      ({ after }, view) => after && prefixTermsOf(after).flatMap((term) => [...view.keys(setsByPrefix, term)]),
    ),
  ],
  reconcile(draft, key, context) {
    const stored = draft.get(Sets, key);
    if (!stored) return;
    const template = templateOf(draft, stored);
    const set = withRevision(stored, template);
    const { revision } = draft;
    const census = censusOf(draft, set, template);
    new Tending(draft, set, template, context).run(census);
    if (isDeleting(set)) return;
    const present = draft.revision === revision ? census : censusOf(draft, set, template);
    const againInMs = storeStatus(draft, set, present, template, context.clock);
    return againInMs === undefined ? undefined : { againInMs };
  },
};
