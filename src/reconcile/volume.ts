// A volume's status follows from where its disk is and how large that was last seen to be.

import { no, type Verdict, withReady, withStatus, yes } from "../resources/conditions.ts";
import { specOf } from "../resources/kind.ts";
import { idOf, keyOf, parseId, refOf } from "../resources/object.ts";
import { Volume } from "../resources/registry.ts";
import { normal, recordEvent } from "../store/events.ts";
import type { Draft } from "../store/view.ts";
import { type Context, type Controller, isDeleting, ownKeyIfRedeclared, watch } from "./controller.ts";
import { straysByHeir } from "./indexes.ts";
import { type Disk, type StoredVolume, Strays, Volumes, withInternal } from "./tables.ts";
import { waitForTrash } from "./trash/entries.ts";

const UNUSED = yes("Unused", "its disk is made when a machine first uses it");
const PROVISIONING = no("Provisioning", "its disk is being made or grown");
const PROVISIONED = yes("Provisioned");

function verdictOn(volume: StoredVolume): Verdict {
  const disk = volume.internal?.disk;
  if (!disk) return UNUSED;
  // A volume that no machine holds grows when it is next attached.
  return volume.status.machine && (disk.bytes ?? 0) < specOf(Volume, volume).size ? PROVISIONING : PROVISIONED;
}

export function withDisk(volume: StoredVolume, disk: Disk | undefined): StoredVolume {
  return withStatus(withInternal(volume, { disk }), { pool: disk?.pool });
}

/** The volume with its status up to date, having taken over a disk of its name if a host has one. The caller stores it. */
export function withVolumeStatus(draft: Draft, volume: StoredVolume, { clock }: Context): StoredVolume {
  if (isDeleting(volume)) return volume;
  const forTrash = waitForTrash(draft, volume);
  if (forTrash) return withReady(volume, no("Restoring", forTrash), clock);
  const [stray] = volume.internal?.disk ? [] : draft.find(straysByHeir, idOf(refOf(volume)));
  if (!stray) return withReady(volume, verdictOn(volume), clock);
  draft.delete(stray);
  recordEvent(draft, clock, volume, normal("TakenOver", `took over a disk of its name on pool ${stray.pool}`));
  const { id, host, driver, pool } = stray;
  const heir = withDisk(volume, { id, host, driver, pool, bytes: 0 });
  return withReady(heir, verdictOn(heir), clock);
}

export const volumeController: Controller = {
  name: "volume",
  watches: [
    // A machine writes its own volumes with their status.
    watch(Volumes, (change) =>
      !change.before && change.after?.metadata.owner?.type === "parent" ? undefined : ownKeyIfRedeclared(change),
    ),
    watch(Strays, ({ after }) =>
      after?.heir.startsWith(`${Volume.kind}/`) ? [keyOf(parseId(after.heir))] : undefined,
    ),
  ],
  reconcile(draft, key, context) {
    const volume = draft.get(Volumes, key);
    if (volume) draft.put(withVolumeStatus(draft, volume, context));
  },
};
