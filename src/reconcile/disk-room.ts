// A volume's room on its pool. A disk is made or grown only once the room has been granted, in the same write.
import { specOf } from "../resources/kind.ts";
import { keyOf } from "../resources/object.ts";
import { formatBytes } from "../resources/quantity.ts";
import { MachinePool, Volume } from "../resources/registry.ts";
import { roomFor } from "../scheduler/room.ts";
import { type Change, defineIndex, type Index, type View } from "../store/view.ts";
import { budgetsOf, changedPlacements, grantedBytes, isShortOfDisk, poolsByHost } from "./capacity.ts";
import { isRedeclared, type Watch, watch } from "./controller.ts";
import { Hosts, Machines, type StoredVolume, Volumes, withInternal } from "./tables.ts";
import { withDisk } from "./volume.ts";

function hasRoom(view: View, name: string, bytes: number): boolean {
  const pool = view.get(MachinePool, name);
  if (!pool) return true;
  if (isShortOfDisk(view, pool)) return false;
  return pool.spec.limits?.disk === undefined || roomFor({ disk: bytes }, budgetsOf(view, pool)).count > 0;
}

/** The volume with room for its declared size; or else with the reason in `waits`, and no disk if it had none. */
export function withDiskRoom(view: View, volume: StoredVolume, waits: string[]): StoredVolume {
  const { disk, crampedOn } = volume.internal ?? {};
  if (!disk) return volume;
  const { size } = specOf(Volume, volume);
  const held = grantedBytes(disk);
  // A disk that was taken over is there already, whatever the limit says.
  if (size > held && disk.bytes !== 0 && !hasRoom(view, disk.pool, size - held)) {
    waits.push(`pool ${disk.pool} is out of disk for ${formatBytes(size)} of Volume ${volume.metadata.name}`);
    return withInternal(held > 0 ? volume : withDisk(volume, undefined), { crampedOn: disk.pool });
  }
  const most = Math.max(size, held);
  const granted = most > (disk.bytes ?? 0) ? most : undefined;
  if (granted === disk.granted && !crampedOn) return volume;
  return withInternal(volume, { disk: { ...disk, granted }, crampedOn: undefined });
}

/** The pools on which the volume now holds more or less than it did. */
export function changedDiskPools({ before, after }: Change<StoredVolume>): string[] {
  const [old, present] = [before?.internal?.disk, after?.internal?.disk];
  if (old?.pool === present?.pool && grantedBytes(old) === grantedBytes(present)) return [];
  return [old, present].flatMap((disk) => disk?.pool ?? []);
}

const cramped = defineIndex(
  Volumes,
  ({ internal }) => (internal?.crampedOn ? [internal.crampedOn] : []),
  ({ internal }) => internal?.crampedOn,
);

function* holdersOn(view: View, pools: Iterable<string>): Iterable<string> {
  for (const pool of pools) {
    for (const { metadata, status } of view.find(cramped, pool))
      if (status.machine) yield keyOf({ namespace: metadata.namespace, name: status.machine });
  }
}

/** Wakes the machines whose volumes wait for room, and those in `outgrown`, an index by host, when there may be some. */
export function diskRoomWatches(outgrown: Index): Watch[] {
  return [
    watch(Volumes, (change, view) => {
      const old = change.before?.internal?.disk;
      const frees = old && changedDiskPools(change).length > 0;
      return frees ? [...holdersOn(view, [old.pool]), ...view.keys(outgrown, old.host)] : undefined;
    }),
    watch(Machines, (change, view) =>
      change.before?.internal?.placements
        ? changedPlacements(change)?.flatMap(({ pool }) => [...holdersOn(view, [pool])])
        : undefined,
    ),
    watch(MachinePool, (change, view) => (isRedeclared(change) ? holdersOn(view, [change.key]) : undefined)),
    watch(Hosts, ({ key }, view) => holdersOn(view, view.keys(poolsByHost, key))),
  ];
}
