import { idOf, type Manifest, refOf } from "../../resources/object.ts";
import { Intents } from "../../resources/records.ts";
import type { View } from "../../store/view.ts";
import { sameLabels, sameMeaning } from "../lifecycle.ts";
import type { StoredMachine } from "../tables.ts";

/**
 * The member as its set made it, if only a forced write parts it from the template. The set then leaves it be, since
 * whether and when that is undone depends on suspensions, the source's mode and what it would destroy.
 */
export function beforeForcedWrite(view: View, member: StoredMachine, template: Manifest): StoredMachine | undefined {
  const declared = view.get(Intents, idOf(refOf(member)))?.manifest;
  const isCurrent = declared && sameMeaning(declared, template) && sameLabels(declared, template);
  return isCurrent ? { ...member, spec: declared.spec as StoredMachine["spec"] } : undefined;
}
