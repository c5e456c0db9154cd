// A driver that runs nothing. It keeps the same records, and the same rules, as one that does.

import path from "node:path";
import { Duplex, Readable, Writable } from "node:stream";
import type { ReadinessCheck } from "../../resources/readiness.ts";
import type { BootSpec, DiskSpec, HostCapacity, NicSpec, StreamTarget, VmConfig, VmTags } from "../../resources/vm.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Driver, Inventory, ObservedDisk, ObservedVm, Removal, RunningVm } from "../driver.ts";
import { FileJournal, type Journal } from "./journal.ts";
import { SimulatedMover } from "./moves.ts";
import { SimulatedTrash } from "./trash.ts";

/** The size of a boot disk for which none is given. */
const BOOT_DISK_BYTES = 2 ** 20;

const PLATFORM = { processor: "simulated", mostCopies: 250 };

export type SimulatedVm = ObservedVm & { paused?: true };

export interface Entry {
  vm?: SimulatedVm;
  /** `user` is the vm that it was last attached to. */
  disk?: ObservedDisk & { user?: string };
  /** When it went to the trash. */
  trashed?: number;
}

export function journalIn(folder: string, clock: Clock): Journal<Entry> {
  return new FileJournal(path.join(folder, "journal.jsonl"), clock);
}

export type SimulatedOptions = { environment: Environment; isDefault?: boolean } & (
  | { folder: string }
  | { journal: Journal<Entry> }
);

export class SimulatedDriver implements Driver {
  readonly moves: SimulatedMover;
  readonly trash: SimulatedTrash;
  /** Which guests fail their readiness check. A test may put its own rule here. */
  isUnready = (_tags: VmTags, { http }: ReadinessCheck): boolean => http?.path === "/simulated/unready";
  readonly #environment: Environment;
  readonly #journal: Journal<Entry>;
  readonly #listeners: Array<(vmId: string) => void> = [];
  readonly #isDefault: true | undefined;
  #loaded: Promise<void> | undefined;

  constructor(options: SimulatedOptions) {
    this.#environment = options.environment;
    this.#isDefault = options.isDefault || undefined;
    this.#journal = "journal" in options ? options.journal : journalIn(options.folder, options.environment.clock);
    this.trash = new SimulatedTrash(options.environment.clock, this.#journal);
    this.moves = new SimulatedMover(options.environment.clock, this.#journal);
  }

  async capacity(): Promise<HostCapacity> {
    return { platform: PLATFORM, isDefault: this.#isDefault };
  }

  async inventory(): Promise<Inventory> {
    this.#loaded ??= this.#journal.load();
    await this.#loaded;
    const found: Inventory = { vms: [], disks: [] };
    for (const { vm, disk, trashed } of this.#journal.entries.values()) {
      if (vm && trashed === undefined) found.vms.push(vm);
      if (disk && trashed === undefined) found.disks.push({ tags: disk.tags, bytes: disk.bytes });
    }
    return found;
  }

  onChange(listener: (vmId: string) => void): void {
    this.#listeners.push(listener);
  }

  /** Makes a guest die, as a real one might. */
  crash(id: string): void {
    this.#changeVm(id, { running: undefined });
    this.announce(id);
  }

  /** Tells the agent that a vm has changed on its own. */
  announce(id: string): void {
    for (const listener of this.#listeners) listener(id);
  }

  async observeVm(id: string): Promise<ObservedVm | undefined> {
    return this.#journal.entries.get(id)?.vm;
  }

  async createVm(
    tags: VmTags,
    { image, fromVolume }: BootSpec,
    { nics, bootDiskBytes = BOOT_DISK_BYTES }: VmConfig,
  ): Promise<void> {
    if (this.#journal.entries.has(tags.id)) return;
    const bootDisk = fromVolume || (image && image.disk === undefined) ? undefined : { bytes: bootDiskBytes };
    this.#journal.set(tags.id, { vm: { tags, nics, bootDisk } });
  }

  async startVm(id: string, { size, egress, disks, nics }: VmConfig): Promise<void> {
    if (this.#vm(id).transit) throw new Error(`vm ${id} is being moved`);
    if (this.#vm(id).running) return;
    const bootId = Math.floor(this.#environment.random.fraction() * 2 ** 30).toString(36);
    this.#changeVm(id, {
      nics,
      running: { bootId, size, egress, disks: disks.map((disk) => this.#take(id, disk)), nics },
    });
  }

  async stopVm(id: string): Promise<void> {
    if (this.#journal.entries.get(id)?.vm?.running) this.#changeVm(id, { running: undefined });
  }

  async resumeVm(id: string): Promise<void> {
    this.#plug(id, () => ({ halted: undefined }));
  }

  async removeVm(id: string, removal: Removal): Promise<void> {
    if (this.#journal.entries.get(id)?.vm?.running) throw new Error(`vm ${id} is running`);
    this.#remove(id, removal);
  }

  async growBootDisk(id: string, bytes: number): Promise<void> {
    const { bootDisk } = this.#vm(id);
    if (typeof bootDisk === "object" && bootDisk.bytes < bytes) this.#changeVm(id, { bootDisk: { bytes } });
  }

  async attachDisk(vmId: string, disk: DiskSpec): Promise<void> {
    this.#plug(vmId, ({ disks }) => ({ disks: [...disks.filter(({ id }) => id !== disk.id), this.#take(vmId, disk)] }));
  }

  async detachDisk(vmId: string, diskId: string): Promise<void> {
    this.#plug(vmId, ({ disks }) => ({ disks: disks.filter(({ id }) => id !== diskId) }));
  }

  async attachNic(vmId: string, nic: NicSpec): Promise<void> {
    this.#plug(vmId, ({ nics }) => ({ nics: [...nics.filter(({ device }) => device !== nic.device), nic] }));
  }

  async detachNic(vmId: string, device: string): Promise<void> {
    this.#plug(vmId, ({ nics }) => ({ nics: nics.filter((nic) => nic.device !== device) }));
  }

  async checkReadiness(vmId: string, check: ReadinessCheck): Promise<void> {
    if (this.isUnready(this.#vm(vmId).tags, check)) throw new Error("the simulated guest is set to fail");
  }

  async observeDisk(id: string): Promise<ObservedDisk | undefined> {
    const disk = this.#journal.entries.get(id)?.disk;
    return disk && { tags: disk.tags, bytes: disk.bytes };
  }

  async ensureDisk({ id, namespace, name, pool, bytes }: DiskSpec): Promise<void> {
    const disk = this.#journal.entries.get(id)?.disk;
    if (!disk || disk.bytes < bytes)
      this.#journal.set(id, { disk: { tags: { id, namespace, name, pool }, ...disk, bytes } });
  }

  async removeDisk(id: string, removal: Removal): Promise<void> {
    const user = this.#userOf(id);
    if (user) throw new Error(`disk ${id} is in use by vm ${user}`);
    this.#remove(id, removal);
  }

  async sweep(): Promise<void> {
    this.trash.emptyExpired();
    await this.flush();
  }

  async openStream(vmId: string, target: StreamTarget): Promise<Duplex> {
    const { tags } = this.#vm(vmId);
    if (target.to !== "logs") throw new Error(`${tags.name} is simulated, so there is no guest to connect to`);
    const readable = Readable.from([
      Buffer.from(`${tags.name} is simulated: no guest runs, so there is no serial output\n`),
    ]);
    return Duplex.from({ readable, writable: new Writable({ write: (_chunk, _encoding, done) => done() }) });
  }

  flush(): Promise<void> {
    return this.#journal.flush();
  }

  close(): Promise<void> {
    return this.#journal.close();
  }

  #vm(id: string): ObservedVm {
    const vm = this.#journal.entries.get(id)?.vm;
    if (!vm) throw new Error(`there is no vm ${id}`);
    return vm;
  }

  #changeVm(id: string, change: Partial<ObservedVm>): void {
    this.#journal.set(id, { vm: { ...this.#vm(id), ...change } });
  }

  #plug(id: string, change: (running: RunningVm) => Partial<RunningVm>): void {
    const before = this.#vm(id).running;
    if (!before) throw new Error(`vm ${id} is not running`);
    const running = { ...before, ...change(before) };
    this.#changeVm(id, { running, nics: running.nics });
  }

  #userOf(diskId: string): string | undefined {
    const user = this.#journal.entries.get(diskId)?.disk?.user;
    return user && this.#journal.entries.get(user)?.vm?.running?.disks.some(({ id }) => id === diskId)
      ? user
      : undefined;
  }

  /** Like the lock on a real disk file, this lets one running vm have a disk at a time. */
  #take(vmId: string, { id, device, limits }: DiskSpec): RunningVm["disks"][number] {
    const disk = this.#journal.entries.get(id)?.disk;
    if (!disk) throw new Error(`there is no disk ${id}`);
    if ((this.#userOf(id) ?? vmId) !== vmId) throw new Error(`disk ${id} is in use by another vm`);
    this.#journal.set(id, { disk: { ...disk, user: vmId } });
    return limits ? { id, device, limits } : { id, device };
  }

  #remove(id: string, { trash }: Removal): void {
    const entry = this.#journal.entries.get(id);
    if (!entry) return;
    if (trash) this.trash.put(id, entry);
    this.#journal.set(id, undefined);
  }
}
