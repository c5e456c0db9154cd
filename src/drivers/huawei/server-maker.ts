// Makes a vm's server. What costs nothing to check comes first, and the server, which starts at once, comes last.
import type { BootSpec, VmConfig, VmTags } from "../../resources/vm.ts";
import { Refused } from "../driver.ts";
import { hostnameOf } from "../qemu/seed.ts";
import type { Catalog } from "./catalog.ts";
import { Launcher } from "./launcher.ts";
import type { Layout } from "./layout.ts";
import { type KeyPairs, userDataFor } from "./logins.ts";
import type { Server } from "./model.ts";
import { ensureAddress, ensureBound, ensurePort, networkOf } from "./ports.ts";
import type { Segment } from "./segments.ts";
import { addressesOf, metadataFor, type ServerRecord, tagsFor, vmIdOf } from "./server-record.ts";
import { isAtRest, isStillborn, type Servers } from "./servers.ts";
import type { Site } from "./site.ts";
import { GIB, type Volumes } from "./volumes.ts";

const USUAL_BOOT_GIB = 40;

interface Parts {
  site: Site;
  layout: Layout;
  catalog: Catalog;
  keyPairs: KeyPairs;
  servers: Servers;
  volumes: Volumes;
}

interface Networking {
  vpcid: string;
  nics: Array<{ port_id: string } | { subnet_id: string }>;
  security_groups: Array<{ id: string }>;
  publicip?: { id: string };
}

export class ServerMaker {
  readonly #parts: Parts;
  readonly #launcher: Launcher<Server>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#launcher = new Launcher(parts.servers.all, parts.site.mark);
  }

  /** To be called once it is certain that the vm has none. */
  async make(tags: VmTags, boot: BootSpec, config: VmConfig, signal: AbortSignal): Promise<void> {
    const { site, catalog, keyPairs, servers, volumes } = this.#parts;
    const { id, namespace } = tags;
    const { size, egress, nics, disks } = config;
    const pool = site.pool(tags.pool);
    const bridged = nics.find(({ bridge }) => bridge);
    if (bridged) throw new Refused(`Network ${bridged.network} is on a bridge, which no cloud has`);
    if (boot.fromVolume) throw new Refused("a huawei pool cannot boot a machine from a Volume");
    const user_data = userDataFor(boot);
    const flavor = await catalog.flavorFor(size, pool);
    const image = await catalog.imageFor(boot.image);
    const bootGiB = Math.max(image.min_disk || USUAL_BOOT_GIB, Math.ceil((config.bootDiskBytes ?? 0) / GIB));
    const record: ServerRecord = {
      ...{ tags, starts: 0, size, flavor, egress, bootDiskBytes: bootGiB * GIB, primary: nics[0]?.device, nics },
      disks: disks.map((disk) => ({ id: disk.id, device: disk.device })),
    };
    const metadata = { "drover-mark": site.mark, "drover-id": id, ...metadataFor(record) };
    const network = await this.#network(namespace, config);
    for (const disk of disks) await volumes.ensure(disk);
    const [publicKey] = boot.publicKeys;
    const server = {
      name: hostnameOf({ tags, hostname: boot.hostname }),
      imageRef: image.id,
      flavorRef: flavor,
      availability_zone: pool.zone,
      ...network,
      root_volume: { volumetype: pool.volumeType, size: bootGiB },
      key_name: publicKey && (await keyPairs.ensure(publicKey)),
      user_data,
      server_tags: site.tags(tagsFor(record)),
      metadata,
    };
    // Its job binds the address last, and nobody must get in ahead of that.
    const isWhole = (each: Server): boolean =>
      isAtRest(each) && (!network.publicip || !!addressesOf(each, record)[0]?.publicIp);
    signal.throwIfAborted();
    await this.#launcher.launch({
      id,
      route: "POST /v1.1/{p}/cloudservers",
      body: { server },
      what: "making the server",
      matches: (each) => vmIdOf(each) === id,
      stageOf: (each) => (isStillborn(each) ? "failed" : isWhole(each) ? "built" : "building"),
      clear: (each) => servers.remove(each),
    });
  }

  /** A server needs an interface, so one that declares none gets one in the cluster's own subnet. */
  async #network(namespace: string, { nics }: VmConfig): Promise<Networking> {
    const { site, layout } = this.#parts;
    const segments: Segment[] = [];
    for (const nic of nics) segments.push(await layout.segment(networkOf(namespace, nic)));
    const { subnet, group } = segments[0] ?? (await layout.segment());
    const ports: Array<{ port_id: string }> = [];
    let publicip: { id: string } | undefined;
    for (const [index, nic] of nics.entries()) {
      const port = await ensurePort(site, namespace, nic, segments[index] as Segment);
      ports.push({ port_id: port.id });
      const eip = await ensureAddress(site, namespace, nic);
      // The cloud binds that of the first interface as it makes the server, which saves a call.
      if (eip && index === 0 && !eip.port_id) publicip = { id: eip.id };
      else if (eip) await ensureBound(site, eip, port);
    }
    return {
      publicip,
      vpcid: subnet.vpc_id,
      nics: ports.length > 0 ? ports : [{ subnet_id: subnet.id }],
      security_groups: [{ id: group.id }],
    };
  }
}
