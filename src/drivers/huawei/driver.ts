// The driver of one Cluster in Huawei Cloud. It keeps nothing on its host: all that it knows is in the cloud.
import type { Duplex } from "node:stream";
import type { ClusterOrder, ClusterPart } from "../../resources/cluster-link.ts";
import { MIB } from "../../resources/quantity.ts";
import type { ReadinessCheck } from "../../resources/readiness.ts";
import { sameJson } from "../../resources/same-json.ts";
import type {
  BootSpec,
  DiskSpec,
  HostCapacity,
  NicSpec,
  StreamTarget,
  VmConfig,
  VmSize,
  VmTags,
} from "../../resources/vm.ts";
import type { Built, ClusterDriver, Consent } from "../cluster-driver.ts";
import { type Inventory, type ObservedDisk, type ObservedVm, Refused } from "../driver.ts";
import { checkOver } from "../qemu/readiness.ts";
import { Catalog } from "./catalog.ts";
import { Devices } from "./devices.ts";
import { means } from "./errors.ts";
import { Layout } from "./layout.ts";
import { KeyPairs } from "./logins.ts";
import { connectTo } from "./reach.ts";
import { ServerMaker } from "./server-maker.ts";
import { addressesOf, vmIdOf } from "./server-record.ts";
import { attachedTo, type Found, isRunning, isStillborn, Servers } from "./servers.ts";
import { Site, type SiteOptions } from "./site.ts";
import { observedDisk, Volumes } from "./volumes.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const NAMED_IN_A_MESSAGE = 3;

export class HuaweiDriver implements ClusterDriver {
  readonly #site: Site;
  readonly #layout: Layout;
  readonly #catalog: Catalog;
  readonly #keyPairs: KeyPairs;
  readonly #servers: Servers;
  readonly #volumes: Volumes;
  readonly #devices: Devices;
  readonly #maker: ServerMaker;

  constructor(options: SiteOptions) {
    const site = new Site(options);
    this.#site = site;
    this.#catalog = new Catalog(site);
    this.#keyPairs = new KeyPairs(site);
    this.#servers = new Servers(site);
    this.#layout = new Layout(site, this.#servers);
    this.#volumes = new Volumes(site);
    this.#devices = new Devices(site, this.#layout, this.#servers, this.#volumes);
    this.#maker = new ServerMaker({
      site,
      layout: this.#layout,
      catalog: this.#catalog,
      keyPairs: this.#keyPairs,
      servers: this.#servers,
      volumes: this.#volumes,
    });
  }

  follow(order: ClusterOrder): void {
    this.#site.order = order;
  }

  async survey(): Promise<Inventory> {
    const { known, spec } = this.#site.order;
    if (known || spec.identity !== undefined) return this.inventory();
    // No server or disk is made before a subnet.
    if (!(await this.#layout.isInCloud())) return { vms: [], disks: [] };
    this.#site.doubt();
    return this.inventory();
  }

  build(consent: Consent, afresh: boolean): Promise<Built> {
    return this.#layout.build(consent, afresh);
  }

  release(parts: ClusterPart[]): Promise<void> {
    return this.#layout.release(parts);
  }

  async tearDown(): Promise<void> {
    this.#outdate();
    const servers = await this.#servers.all.whole();
    for (const server of servers.filter(isStillborn)) await this.#servers.remove(server);
    const held = [
      ...servers.filter((server) => !isStillborn(server)).map(({ name, id }) => `the server ${name} (${id})`),
      ...(await this.#volumes.all.whole()).map(({ name, id }) => `the volume ${name} (${id})`),
    ];
    if (held.length > 0) {
      const named =
        held.slice(0, NAMED_IN_A_MESSAGE).join(", ") + (held.length > NAMED_IN_A_MESSAGE ? " and more" : "");
      throw new Error(
        `it still has ${named}, which drover does not know and will not destroy; delete them in the cloud`,
      );
    }
    await this.#layout.tearDown();
    await this.#keyPairs.remove(() => true);
  }

  async capacity(): Promise<HostCapacity> {
    return {};
  }

  async inventory(): Promise<Inventory> {
    this.#outdate();
    const vms: ObservedVm[] = [];
    await this.#servers.all.whole();
    const disks = (await this.#volumes.all.whole()).map(observedDisk);
    for (const found of await this.#servers.seen()) vms.push(await this.#observed(found));
    return { vms, disks };
  }

  /** The cloud tells of no change, so drift shows in the inventory. */
  onChange(): void {}

  async observeVm(id: string): Promise<ObservedVm | undefined> {
    const found = await this.#servers.find(id);
    return found && this.#observed(found);
  }

  /** The cloud starts a server as it makes it, and attaches its disks only afterwards. */
  async createVm(tags: VmTags, boot: BootSpec, config: VmConfig, interruption: () => AbortSignal): Promise<void> {
    const signal = interruption();
    try {
      if (!(await this.#servers.find(tags.id))) await this.#maker.make(tags, boot, config, signal);
    } catch (error) {
      throw means(error, "noCapacity") ? new Refused(error.message) : error;
    }
    for (const disk of config.disks) await this.#devices.attachDisk(tags.id, disk);
  }

  async checkSize(id: string, size: VmSize): Promise<void> {
    await this.#flavorFor(await this.#servers.get(id), size);
  }

  async startVm(id: string, { size, egress, disks, nics }: VmConfig): Promise<void> {
    const before = await this.#servers.get(id);
    if (isRunning(before.server)) return;
    for (const disk of disks) await this.#devices.attachDisk(id, disk);
    for (const nic of nics) await this.#devices.attachNic(id, nic);
    const flavor = await this.#flavorFor(before, size);
    if (flavor !== before.server.flavor.id) await this.#servers.resize(before.server, flavor);
    const found = await this.#servers.get(id);
    await this.#servers.note(found, { size, flavor, egress, starts: found.record.starts + 1 });
    if (!isRunning(found.server)) await this.#servers.start(found.server);
  }

  async stopVm(id: string, timeoutMs: number): Promise<void> {
    const found = await this.#servers.find(id);
    if (found && isRunning(found.server)) await this.#servers.stop(found.server, timeoutMs);
  }

  async removeVm(id: string): Promise<void> {
    const found = await this.#servers.find(id);
    if (found && isRunning(found.server)) throw new Error(`vm ${id} is running`);
    if (found) await this.#servers.remove(found.server);
  }

  async growBootDisk(id: string, bytes: number): Promise<void> {
    const found = await this.#servers.get(id);
    if (found.record.bootDiskBytes >= bytes) return;
    const volume = attachedTo(found.server).find(({ bootIndex }) => bootIndex === "0");
    if (!volume) throw new Error("its server has no boot disk");
    await this.#servers.note(found, { bootDiskBytes: await this.#volumes.growBootDisk(volume.id, bytes) });
  }

  attachDisk(vmId: string, disk: DiskSpec): Promise<void> {
    return this.#devices.attachDisk(vmId, disk);
  }

  detachDisk(vmId: string, diskId: string): Promise<void> {
    return this.#devices.detachDisk(vmId, diskId);
  }

  attachNic(vmId: string, nic: NicSpec): Promise<void> {
    return this.#devices.attachNic(vmId, nic);
  }

  detachNic(vmId: string, device: string): Promise<void> {
    return this.#devices.detachNic(vmId, device);
  }

  async checkReadiness(vmId: string, check: ReadinessCheck): Promise<void> {
    const port = check.tcp?.port ?? check.http?.port ?? 0;
    await checkOver(await connectTo(await this.#servers.get(vmId), this.#site.spec.routed, port, check.timeout), check);
  }

  async observeDisk(id: string): Promise<ObservedDisk | undefined> {
    const volume = await this.#volumes.find(id);
    return volume && observedDisk(volume);
  }

  ensureDisk(disk: DiskSpec): Promise<void> {
    return this.#volumes.ensure(disk);
  }

  async removeDisk(id: string): Promise<void> {
    const volume = await this.#volumes.find(id);
    if (!volume) return;
    const holder = (await this.#servers.all.seen()).find((each) =>
      attachedTo(each).some((disk) => disk.id === volume.id),
    );
    if (holder && isRunning(holder)) throw new Error(`disk ${id} is in use by vm ${vmIdOf(holder)}`);
    if (holder) await this.#devices.detachDisk(vmIdOf(holder), id);
    await this.#volumes.all.remove(volume);
  }

  sweep(): Promise<void> {
    return this.#keyPairs.sweep();
  }

  async openStream(vmId: string, target: StreamTarget): Promise<Duplex> {
    if (target.to !== "port")
      throw new Error("drover has no access to a cloud server's serial port; use the cloud's own console");
    return connectTo(await this.#servers.get(vmId), this.#site.spec.routed, target.port, CONNECT_TIMEOUT_MS);
  }

  async close(): Promise<void> {
    this.#site.client.close();
  }

  #outdate(): void {
    this.#servers.all.outdate();
    this.#volumes.all.outdate();
  }

  async #flavorFor({ server, record }: Found, size: VmSize): Promise<string> {
    const present = server.flavor.id;
    if (present === record.flavor && sameJson(size, record.size)) return present;
    return this.#catalog.flavorFor(size, this.#site.pool(record.tags.pool), present);
  }

  async #observed(found: Found): Promise<ObservedVm> {
    const { server, record } = found;
    const { tags, starts, egress, bootDiskBytes } = record;
    const plugged = await this.#devices.of(found);
    const vm = { tags, nics: plugged.nics, bootDisk: { bytes: bootDiskBytes }, addresses: addressesOf(server, record) };
    if (!isRunning(server)) return { ...vm, plugged, ending: { how: "stopped" } };
    const { id, vcpus, ram } = server.flavor;
    const size =
      id === record.flavor ? record.size : { cpus: Number(vcpus), memoryBytes: Number(ram) * MIB, flavor: id };
    return { ...vm, running: { bootId: `${server.id.slice(0, 8)}-${starts}`, size, egress, ...plugged } };
  }
}
