// Flavors and images: what the cloud offers for a class and an Image.
import type { CloudPool } from "../../resources/cluster-link.ts";
import { formatBytes, MIB } from "../../resources/quantity.ts";
import type { ImageSpec, VmSize } from "../../resources/vm.ts";
import { Refused } from "../driver.ts";
import { type ListCall, readAll } from "./paging.ts";
import type { Site } from "./site.ts";

const KEPT_MS = 60_000;
/** Flavors with accelerators or local disks cost many times more, so they are taken only by name. */
const ORDINARY = /^(normal|entry|cpuv\d|computingv\d|highmem|kunpeng_computing|kunpeng_highmem)$/;

interface Flavor {
  id: string;
  vcpus: string;
  /** In MiB. */
  ram: number;
  os_extra_specs?: Record<string, string | undefined>;
}

interface CloudImage {
  id: string;
  name?: string;
  __imagetype?: string;
  /** In GiB. */
  min_disk?: number;
}

/** Such as `normal`, `sellout` or `abandon`. A zone's own state overrides the region's. */
function saleOf({ os_extra_specs: specs = {} }: Flavor, zone: string): string {
  const byZone = [...(specs["cond:operation:az"] ?? "").matchAll(/([^\s,(]+)\((\w+)\)/g)];
  return byZone.find(([, name]) => name === zone)?.[2] ?? specs["cond:operation:status"] ?? "normal";
}

function suits(flavor: Flavor, { cpus, memoryBytes }: VmSize, { architecture, zone }: CloudPool): boolean {
  const specs = flavor.os_extra_specs ?? {};
  return (
    Number(flavor.vcpus) >= cpus &&
    flavor.ram * MIB >= memoryBytes &&
    (specs["ecs:instance_architecture"] ?? "amd64") === architecture &&
    ORDINARY.test(specs["ecs:performancetype"] ?? "normal") &&
    !saleOf(flavor, zone).startsWith("obt")
  );
}

const bySize = (one: Flavor, other: Flavor): number => Number(one.vcpus) - Number(other.vcpus) || one.ram - other.ram;

export class Catalog {
  readonly #site: Site;
  readonly #kept = new Map<string, { until: number; items: Promise<unknown> }>();

  constructor(site: Site) {
    this.#site = site;
  }

  /** The named flavor, or the smallest that fits. A larger one is never taken because that one is sold out. */
  async flavorFor(size: VmSize, pool: CloudPool, present?: string): Promise<string> {
    const { zone } = pool;
    const [route, query] = ["GET /v1/{p}/cloudservers/flavors", { availability_zone: zone }];
    const all = await this.#list<Flavor>({ service: "ecs", route, query, many: "flavors", paging: "marker" });
    const fitting = all
      .filter((flavor) => (size.flavor ? flavor.id === size.flavor : suits(flavor, size, pool)))
      .filter((flavor) => flavor.id === present || saleOf(flavor, zone) !== "abandon")
      .sort((one, other) => bySize(one, other) || (one.id < other.id ? 1 : -1));
    const [smallest] = fitting;
    const asked = size.flavor ?? `with ${size.cpus} CPUs and ${formatBytes(size.memoryBytes)}`;
    if (!smallest) throw new Refused(`zone ${zone} has no flavor ${asked}`);
    const alike = fitting.filter((flavor) => bySize(flavor, smallest) === 0);
    const chosen = alike.find(({ id }) => id === present) ?? alike.find((each) => saleOf(each, zone) !== "sellout");
    if (!chosen) throw new Refused(`the flavor ${smallest.id} is sold out in zone ${zone}`);
    return chosen.id;
  }

  async imageFor(spec: ImageSpec | undefined): Promise<CloudImage> {
    const { id, name } = spec?.huawei ?? {};
    if (!id && !name) throw new Refused("its Image has no spec.huawei");
    const call = {
      service: "ims",
      route: "GET /v2/cloudimages",
      many: "images",
      paging: "marker",
      limit: 500,
    } as const;
    const listed = await this.#list<CloudImage>({ ...call, query: { id, name } });
    // Any account can share an image under any name, so a name finds only the cloud's own and the project's.
    const [image, twin] = listed.filter((each) =>
      id ? each.id === id : each.name === name && /^(gold|private)$/.test(each.__imagetype ?? "gold"),
    );
    if (twin) throw new Refused(`the cloud has several images named "${name}"; give the id of one`);
    if (!image) throw new Refused(`the cloud has no image "${id ?? name}"`);
    return image;
  }

  #list<T extends { id: string }>(call: ListCall): Promise<T[]> {
    const { client, clock } = this.#site;
    for (const [key, { until }] of this.#kept) if (until < clock.elapsed()) this.#kept.delete(key);
    const key = JSON.stringify(call);
    const kept = this.#kept.get(key) ?? { until: clock.elapsed() + KEPT_MS, items: readAll<T>(client, call) };
    this.#kept.set(key, kept);
    kept.items.catch(() => this.#kept.delete(key));
    return kept.items as Promise<T[]>;
  }
}
