// What a host is told, worked out from the store each time it is sent.
import { specOf } from "../../resources/kind.ts";
import type { DiskRemoval, ImageAssignment, VmOrder } from "../../resources/link.ts";
import { keyOf } from "../../resources/object.ts";
import { Image } from "../../resources/registry.ts";
import type { View } from "../../store/view.ts";
import { hostTerm } from "../capacity.ts";
import { isDeleting } from "../controller.ts";
import { driftTermsFor } from "../drift/reality.ts";
import { IMAGE_DRIVER, imageVersion } from "../image.ts";
import { bootOf } from "../machine/inputs.ts";
import { poolsByHost } from "../pool.ts";
import { Images, type StoredMachine, type StoredVolume, Volumes } from "../tables.ts";

export function vmOrdersFor(view: View, machine: StoredMachine, host: string): VmOrder[] {
  const { placements = [], mayRun, wanted, made } = machine.internal ?? {};
  if (!wanted) return [];
  const { name, namespace = "" } = machine.metadata;
  return placements
    .filter((placement) => placement.host === host)
    .map(({ vmId, pool, number, driver }): VmOrder => {
      const tags = { id: vmId, namespace, name, pool, placement: number };
      if (wanted.order === "destroy") return { ...wanted, driver, tags };
      const { revision, shutdownTimeoutMs, config, disposable } = wanted;
      const existing = config.disks
        .filter((disk) => view.get(Volumes, keyOf(disk))?.internal?.disk?.bytes !== undefined)
        .map(({ id }) => id);
      if (made) existing.push(vmId);
      const power = number === mayRun ? wanted.power : "Off";
      return {
        order: "keep",
        driver,
        tags,
        revision,
        power,
        shutdownTimeoutMs,
        config,
        boot: bootOf(view, machine),
        existing,
        disposable,
        drift: driftTermsFor(view, machine),
      };
    });
}

/** A deleted volume's disk goes once no machine holds it. */
export function removalOf(volume: StoredVolume | undefined): (DiskRemoval & { host: string }) | undefined {
  const { disk, disposable } = volume?.internal ?? {};
  if (!volume || !disk || !isDeleting(volume) || volume.status.machine) return undefined;
  return { host: disk.host, driver: disk.driver, id: disk.id, trash: !disposable };
}

export function imagesFor(view: View, host: string): ImageAssignment[] {
  if (view.count(poolsByHost, hostTerm({ host, driver: IMAGE_DRIVER })) === 0) return [];
  return Array.from(view.all(Images), (image) => ({
    driver: IMAGE_DRIVER,
    name: image.metadata.name,
    version: imageVersion(image),
    spec: specOf(Image, image),
  }));
}
