// Members that a set makes again because of a rollback are those that it had, with their disks.
import { keyOf, type Manifest, parseId } from "../../resources/object.ts";
import { Machine, Source } from "../../resources/registry.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { sameMeaning } from "../lifecycle.ts";
import { Machines } from "../tables.ts";
import { isFree } from "../trash/claim.ts";
import { hasExpired, TrashEntries } from "../trash/entries.ts";
import type { StoredSet } from "./members.ts";
import { isMemberName, prefixTermOf, prefixTermOfMember } from "./names.ts";

const vmsByPrefix = defineIndex(TrashEntries, ({ of, manifest }) =>
  manifest?.kind === Machine.kind ? [prefixTermOfMember(of)] : [],
);

/** The names of members like the template that went to the trash between the pinned commit and the rollback. */
export function* membersToRestore(
  view: View,
  set: StoredSet,
  template: Manifest,
  now: number,
): Generator<string, undefined> {
  const { owner } = set.metadata;
  const pin = owner?.type === "source" ? view.get(Source, owner.name)?.status.rollback : undefined;
  if (!pin) return;
  for (const entry of view.find(vmsByPrefix, prefixTermOf(set))) {
    const ref = parseId(entry.of);
    const isInSpan = entry.trashedAt >= Date.parse(pin.since) && entry.trashedAt <= Date.parse(pin.pinnedAt);
    const isAvailable = isFree(view, entry) && !hasExpired(entry, now) && !view.get(Machines, keyOf(ref));
    if (isInSpan && isAvailable && isMemberName(set, ref.name) && sameMeaning(entry.manifest as Manifest, template))
      yield ref.name;
  }
}
