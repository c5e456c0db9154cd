// Disks, which the cloud sells by the whole GiB and from 10 GiB.
import type { DiskSpec } from "../../resources/vm.ts";
import { type ObservedDisk, Refused } from "../driver.ts";
import type { Collection } from "./collection.ts";
import { Launcher } from "./launcher.ts";
import { isBroken, isBusy, labelOf, type Volume } from "./model.ts";
import type { Site } from "./site.ts";

export const GIB = 2 ** 30;
const SMALLEST_GIB = 10;

export function diskIdOf(volume: Volume): string {
  return labelOf(volume, "id") ?? "";
}

export function observedDisk(volume: Volume): ObservedDisk {
  const [namespace = "", name = "", pool = ""] = ["namespace", "name", "pool"].map((key) => labelOf(volume, key));
  return { tags: { id: diskIdOf(volume), namespace, name, pool }, bytes: volume.size * GIB };
}

export class Volumes {
  readonly all: Collection<Volume>;
  readonly #site: Site;
  readonly #launcher: Launcher<Volume>;

  constructor(site: Site) {
    this.#site = site;
    this.all = site.collection("volume");
    this.#launcher = new Launcher(this.all, site.mark);
  }

  /** Once it is at rest. Undefined only if there certainly is none. */
  async find(id: string): Promise<Volume | undefined> {
    const [volume] = await this.all.matching((each) => diskIdOf(each) === id);
    return volume && this.all.atRest(volume);
  }

  async ensure({ id, namespace, name, pool, bytes }: DiskSpec): Promise<void> {
    const size = Math.max(SMALLEST_GIB, Math.ceil(bytes / GIB));
    const found = await this.find(id);
    if (found && found.size < size) return this.#extend(found, size);
    // It may have failed to be made, or have gone bad since. Only the server knows whether it can hold data.
    if (found && isBroken(found)) throw new Refused(`the volume ${found.id} is in the state ${found.status}`);
    if (found) return;
    const { zone, volumeType } = this.#site.pool(pool);
    const pairs = this.#site.tags({ id, namespace, name, pool });
    const tags = Object.fromEntries(pairs.map(({ key, value }) => [key, value]));
    // Tags are too short for the names. Without the last entry, the reply does not give the volume's id.
    const metadata = {
      "drover-namespace": namespace,
      "drover-name": name,
      "drover-pool": pool,
      create_for_volume_id: "true",
    };
    await this.#launcher.launch({
      id,
      route: "POST /v2.1/{p}/cloudvolumes",
      body: { volume: { name, size, availability_zone: zone, volume_type: volumeType, tags, metadata } },
      what: "making the volume",
      matches: (volume) => diskIdOf(volume) === id,
      stageOf: (volume) => (isBroken(volume) ? "failed" : isBusy(volume) ? "building" : "built"),
      clear: (volume) => this.all.remove(volume),
    });
  }

  /** A boot disk bears no mark, so it is watched by its id. */
  async growBootDisk(volumeId: string, bytes: number): Promise<number> {
    const disk = this.#site.single("volume", volumeId);
    const [listed] = await disk.seen();
    const volume = listed && (await disk.atRest(listed));
    if (!volume) throw new Error("its boot disk is gone");
    const size = Math.max(volume.size, Math.ceil(bytes / GIB));
    if (volume.size < size) await this.#extend(volume, size, disk);
    return size * GIB;
  }

  async #extend({ id }: Volume, size: number, within: Collection<Volume> = this.all): Promise<void> {
    const change = {
      route: "POST /v2.1/{p}/cloudvolumes/{id}/action",
      ids: [id],
      body: { "os-extend": { new_size: size } },
    };
    await within.change(
      id,
      change,
      (volume) => !!volume && volume.size >= size && !isBusy(volume),
      "growing the volume",
    );
  }
}
