// What a host is told, worked out from the store each time it is sent.

import { specOf } from "../../resources/kind.ts";
import { hasFiles } from "../../resources/kinds/image.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import type { DiskRemoval, ImageAssignment, VmOrder } from "../../resources/link.ts";
import { keyOf } from "../../resources/object.ts";
import { Image } from "../../resources/registry.ts";
import type { Arrival, VmTags } from "../../resources/vm.ts";
import { snug } from "../../runtime/memo.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { hostTerm, poolsByHost } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { driftTermsFor } from "../drift/reality.ts";
import { imageVersion } from "../image.ts";
import { bootOf } from "../machine/inputs.ts";
import { isCopying, type MovingMachine, onPool, targetOf } from "../moves/steps.ts";
import { activePlacement, Images, type Placement, type StoredMachine, type StoredVolume, Volumes } from "../tables.ts";

function tagsOf({ metadata }: StoredMachine, { vmId, pool, number }: Placement): VmTags {
  return { id: vmId, namespace: metadata.namespace ?? "", name: metadata.name, pool, placement: number };
}

/** Only the placement that may run gets an order. Any other is filled by the relay, and emptied as a leftover. */
export function vmOrdersFor(view: View, machine: StoredMachine, host: string): VmOrder[] {
  const { wanted, made, move } = machine.internal ?? {};
  const placement = activePlacement(machine);
  if (!wanted || placement?.host !== host) return [];
  const { driver, vmId } = placement;
  const tags = tagsOf(machine, placement);
  if (wanted.order === "destroy") return [{ ...wanted, driver, tags }];
  const { revision, power, shutdownTimeoutMs, config, disposable, readiness } = wanted;
  const existing = config.disks
    .filter((disk) => view.get(Volumes, keyOf(disk))?.internal?.disk?.bytes !== undefined)
    .map(({ id }) => id);
  if (made) existing.push(vmId);
  const boot = bootOf(view, machine);
  const leaving = move && isCopying(machine) ? { to: move.to, live: move.way === "live" } : undefined;
  return [
    {
      order: "keep",
      driver,
      tags,
      revision,
      power,
      shutdownTimeoutMs,
      config,
      readiness,
      boot,
      existing: snug(existing),
      disposable,
      leaving,
      drift: driftTermsFor(view, machine),
    },
  ];
}

export function arrivalOf(machine: MovingMachine): Arrival {
  const { wanted } = machine.internal;
  if (wanted?.order !== "keep") throw new Error("a machine that is being destroyed does not move");
  const target = targetOf(machine);
  return { tags: tagsOf(machine, target), config: onPool(wanted.config, target.pool) };
}

/** A deleted volume's disk goes once no machine holds it. */
export function removalOf(volume: StoredVolume | undefined): (DiskRemoval & { host: string }) | undefined {
  const { disk, disposable } = volume?.internal ?? {};
  if (!volume || !disk || !isDeleting(volume) || volume.status.machine) return undefined;
  return { host: disk.host, driver: disk.driver, id: disk.id, trash: !disposable };
}

export const removalsByHost = defineIndex(Volumes, (volume) => {
  const removal = removalOf(volume);
  return removal ? [removal.host] : [];
});

export function imagesFor(view: View, host: string): ImageAssignment[] {
  if (view.count(poolsByHost, hostTerm({ host, driver: QEMU_DRIVER })) === 0) return [];
  return [...view.all(Images)]
    .filter(({ spec }) => hasFiles(spec))
    .map((image) => ({
      driver: QEMU_DRIVER,
      name: image.metadata.name,
      version: imageVersion(image),
      spec: specOf(Image, image),
    }));
}
