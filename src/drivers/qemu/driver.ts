// Runs each vm as one QEMU process that outlives the server. All that the driver knows lies in its folder.

import type { Duplex } from "node:stream";
import type { ReadinessCheck } from "../../resources/readiness.ts";
import type {
  BootSpec,
  DiskSpec,
  FetchProgress,
  ImageSpec,
  NicSpec,
  StreamTarget,
  VmConfig,
  VmTags,
} from "../../resources/vm.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Driver, Inventory, ObservedDisk, ObservedVm, Removal } from "../driver.ts";
import { fillVmFolder } from "./create-vm.ts";
import { Dhcp } from "./dhcp.ts";
import { diskSpaceAt } from "./disk-space.ts";
import { diskFile, makeDisk, readDisk } from "./disks.ts";
import { Fabric, type FabricOptions } from "./fabric/fabric.ts";
import { Layout, unlessMissing } from "./files.ts";
import { type Accelerator, Host } from "./host.ts";
import { ImageStore } from "./image-store.ts";
import { QemuMover } from "./moves/mover.ts";
import { describePlatform } from "./moves/platform.ts";
import { growDisk } from "./qcow2.ts";
import { checkOver } from "./readiness.ts";
import { readRecord } from "./record.ts";
import { trimSerialLog } from "./serial-log.ts";
import { Patrol } from "./tampering.ts";
import { QemuTrash } from "./trash.ts";
import { Vm, type VmContext } from "./vm.ts";

export interface QemuDriverOptions extends FabricOptions {
  environment: Environment;
  folder: string;
  /** Where local images lie. Without it, only URLs work. */
  imagesFolder?: string;
  /** By name, as `--volume-folder` gives them. */
  volumeFolders?: ReadonlyMap<string, string>;
  accelerator?: Accelerator | "auto";
}

export class QemuDriver implements Driver {
  readonly trash: QemuTrash;
  readonly moves: QemuMover;
  readonly #accelerator: Accelerator | "auto";
  readonly #context: VmContext;
  readonly #layout: Layout;
  readonly #images: ImageStore;
  readonly #listeners: Array<(vmId: string) => void> = [];
  /** One object for each vm, since QEMU serves one QMP client. */
  readonly #vms = new Map<string, Promise<Vm | undefined>>();

  constructor({
    environment,
    folder,
    imagesFolder,
    volumeFolders,
    accelerator = "auto",
    ...networking
  }: QemuDriverOptions) {
    this.#layout = new Layout(folder, volumeFolders);
    this.#images = new ImageStore(this.#layout, imagesFolder);
    this.trash = new QemuTrash(this.#layout, environment.clock);
    this.#context = {
      environment,
      layout: this.#layout,
      host: new Host(environment.log, accelerator),
      fabric: new Fabric(environment.log, this.#layout.root, networking),
      dhcp: new Dhcp(environment.log),
      patrol: new Patrol(environment, (vmId) => this.#context.onChange(vmId)),
      onChange: (vmId) => {
        for (const listener of this.#listeners) listener(vmId);
      },
    };
    this.#accelerator = accelerator;
    this.moves = new QemuMover(environment.clock, {
      ...this.#context,
      images: this.#images,
      find: (id) => this.#find(id),
    });
  }

  async capacity(): ReturnType<Driver["capacity"]> {
    const asked = describePlatform(this.#accelerator);
    // If QEMU is missing, the host's capacity says so best.
    asked.catch(() => {});
    return {
      ...(await this.#context.host.capacity()),
      platform: await asked,
      architecture: "amd64",
      networking: await this.#context.fabric.describe(),
      folders: this.#layout.volumeFolderNames,
      disk: await diskSpaceAt(this.#layout.root),
    };
  }

  async inventory(): Promise<Inventory> {
    const all = await this.#allVms();
    await this.#context.fabric.tend();
    const vms = await Promise.all(all.map((vm) => vm.observe()));
    const disks = await Promise.all((await this.#layout.list("disks")).map((id) => this.observeDisk(id)));
    return { vms, disks: disks.filter((disk) => disk !== undefined) };
  }

  onChange(listener: (vmId: string) => void): void {
    this.#listeners.push(listener);
  }

  async observeVm(id: string): Promise<ObservedVm | undefined> {
    return (await this.#find(id))?.observe();
  }

  async createVm(tags: VmTags, boot: BootSpec, config: VmConfig, interruption: () => AbortSignal): Promise<void> {
    const signal = interruption();
    if (await this.#find(tags.id)) return;
    if (!boot.image) throw new Error("a machine on a QEMU pool needs spec.image");
    // Asking QEMU takes as long as copying a small image, so the two go together.
    const asked = this.#context.host.hardware();
    asked.catch(() => {});
    const uuid = this.#context.environment.random.uuid();
    const image = boot.fromVolume ? { ...boot.image, disk: undefined } : boot.image;
    await this.#images.with(image, { onProgress() {}, signal }, (stored) =>
      this.#layout.create(this.#layout.path("vms", tags.id), async (folder) =>
        fillVmFolder(folder, { tags, boot, config, stored, uuid, hardware: await asked }),
      ),
    );
  }

  async startVm(id: string, config: VmConfig): Promise<void> {
    await (await this.#require(id)).start(config);
  }

  async stopVm(id: string, timeoutMs: number): Promise<void> {
    await (await this.#find(id))?.stop(timeoutMs);
  }

  async resumeVm(id: string): Promise<void> {
    await (await this.#find(id))?.resume();
  }

  async removeVm(id: string, { trash }: Removal): Promise<void> {
    const vm = await this.#find(id);
    if (!vm) return;
    const { running, bootDisk } = await vm.observe();
    if (running) throw new Error(`${vm.record.tags.name} is still running`);
    if (trash && bootDisk !== "missing") await this.trash.put("vm", vm.folder);
    else await this.#layout.discard(vm.folder);
    this.#vms.delete(id);
  }

  async growBootDisk(id: string, bytes: number): Promise<void> {
    const vm = await this.#require(id);
    if (vm.record.image.disk) await vm.grow(undefined, bytes);
  }

  async attachDisk(vmId: string, { id, device, limits }: DiskSpec): Promise<void> {
    const vm = await this.#require(vmId);
    await vm.attach("disk", { id, device });
    await vm.limit(device, limits);
  }

  async detachDisk(vmId: string, diskId: string): Promise<void> {
    const vm = await this.#require(vmId);
    const disk = vm.record.disks.find(({ id }) => id === diskId);
    if (disk) await vm.detach(`disk/${disk.device}`);
  }

  async attachNic(vmId: string, nic: NicSpec): Promise<void> {
    await (await this.#require(vmId)).attach("nic", nic);
  }

  async detachNic(vmId: string, device: string): Promise<void> {
    await (await this.#require(vmId)).detach(`nic/${device}`);
  }

  async rewire(vmId: string): Promise<void> {
    await (await this.#require(vmId)).rewire();
  }

  setPeers(addresses: string[]): void {
    if (this.#context.fabric.setPeers(addresses)) for (const id of this.#vms.keys()) this.#context.onChange(id);
  }

  async checkReadiness(vmId: string, check: ReadinessCheck): Promise<void> {
    const vm = await this.#require(vmId);
    await checkOver(await vm.dial((check.tcp ?? check.http)?.port ?? 0, check.timeout), check);
  }

  observeDisk(id: string): Promise<ObservedDisk | undefined> {
    return readDisk(this.#layout, id);
  }

  async ensureDisk(disk: DiskSpec): Promise<void> {
    const existing = await this.observeDisk(disk.id);
    if (existing && existing.bytes >= disk.bytes) return;
    const holder = await this.#holderOf(disk.id);
    if (existing)
      return holder ? holder.grow(disk.id, disk.bytes) : growDisk(diskFile(this.#layout, disk.id), disk.bytes);
    // An empty disk in its place would hide that the guest writes to a deleted file.
    if (holder) throw new Error(`the file of ${disk.name} was deleted while ${holder.record.tags.name} uses it`);
    if (!disk.image) return makeDisk(this.#layout, disk);
    const fetching = { onProgress() {}, signal: new AbortController().signal };
    await this.#images.with(disk.image, fetching, ({ base }) => makeDisk(this.#layout, disk, base));
  }

  async removeDisk(id: string, { trash }: Removal): Promise<void> {
    const holder = await this.#holderOf(id);
    if (holder) throw new Error(`the disk is in use by ${holder.record.tags.name}`);
    const folder = this.#layout.path("disks", id);
    if (trash && (await this.observeDisk(id))) await this.trash.put("disk", folder);
    else await this.#layout.discard(folder);
  }

  fetchImage(image: ImageSpec, onProgress: (progress: FetchProgress) => void, signal: AbortSignal): Promise<string> {
    return this.#images.with(image, { onProgress, signal }, async ({ digests }) => {
      return `sha256:${digests.disk ?? digests.kernel}`;
    });
  }

  async sweep(keep: ImageSpec[]): Promise<void> {
    await this.#layout.clearStaging();
    await this.trash.emptyExpired();
    for (const vm of await this.#allVms()) await unlessMissing(trimSerialLog(vm.folder));
    await this.#images.sweep(keep, () =>
      this.trash.undisturbed(async () => {
        const used: string[] = [];
        // In this order, a vm that moves to the trash meanwhile is seen in one place or the other.
        for (const area of ["vms", "trash"] as const) {
          for (const name of await this.#layout.list(area)) {
            used.push(...Object.values((await readRecord(this.#layout.path(area, name)))?.image ?? {}));
          }
        }
        return used;
      }),
    );
  }

  async openStream(vmId: string, target: StreamTarget): Promise<Duplex> {
    return (await this.#require(vmId)).openStream(target);
  }

  async close(): Promise<void> {
    await this.#context.fabric.close();
    for (const loading of this.#vms.values()) (await loading.catch(() => undefined))?.release();
  }

  async #find(id: string): Promise<Vm | undefined> {
    const loading = this.#vms.get(id) ?? Vm.load(this.#context, id);
    this.#vms.set(id, loading);
    let vm: Vm | undefined;
    try {
      const known = await loading;
      // The record in memory is only a copy, and someone may have deleted the folder.
      vm = known && (known.isRunning || (await readRecord(known.folder))) ? known : undefined;
      return vm;
    } finally {
      if (!vm && this.#vms.get(id) === loading) this.#vms.delete(id);
    }
  }

  async #require(id: string): Promise<Vm> {
    const vm = await this.#find(id);
    if (!vm) throw new Error(`there is no vm ${id}`);
    return vm;
  }

  async #allVms(): Promise<Vm[]> {
    const vms = await Promise.all((await this.#layout.list("vms")).map((id) => this.#find(id)));
    return vms.filter((vm) => vm !== undefined);
  }

  async #holderOf(diskId: string): Promise<Vm | undefined> {
    return (await this.#allVms()).find((vm) => vm.isRunning && vm.record.disks.some(({ id }) => id === diskId));
  }
}
