// One vm: its record, and its process while it runs.

import fs from "node:fs/promises";
import type { Socket } from "node:net";
import path from "node:path";
import type { Duplex } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { sameJson } from "../../resources/same-json.ts";
import type { DiskLimits, StreamTarget, VmConfig } from "../../resources/vm.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import type { ObservedVm } from "../driver.ts";
import { type Attachment, deviceFor, nicsInSlotOrder, withoutLimits } from "./attachments.ts";
import { commandLine } from "./command-line.ts";
import { type Device, deviceId } from "./devices.ts";
import type { Dhcp } from "./dhcp.ts";
import { diskFile } from "./disks.ts";
import type { Fabric } from "./fabric/fabric.ts";
import type { Layout } from "./files.ts";
import type { Host } from "./host.ts";
import { filledSlots, plug, releaseBackend, unplug } from "./hotplug.ts";
import { limitDisk } from "./limits.ts";
import { accepted, forward } from "./ports.ts";
import { findProcess, launch, type ProcessIdentity, QemuProcess } from "./process.ts";
import { growDisk, virtualBytes, wholeSectors } from "./qcow2.ts";
import { connectIn } from "./qmp.ts";
import { readRecord, VM_FILES, type VmRecord, writeRecord } from "./record.ts";
import { recoverIfHalted } from "./recover.ts";
import { writeNetworkConfig } from "./seed.ts";
import { openSerialLog } from "./serial-log.ts";
import { type Pluggable, type SlotKey, slotOf, withSlots } from "./slots.ts";
import { type Beat, endingOf, haltOf, type Patrol, thaw } from "./tampering.ts";
import { isTapped, tappedWith, Wiring } from "./wiring.ts";

const OBSERVE_TIMEOUT_MS = 2000;
const LISTS = { disk: "disks", nic: "nics" } as const;

export interface VmContext {
  environment: Environment;
  layout: Layout;
  host: Host;
  dhcp: Dhcp;
  fabric: Fabric;
  patrol: Patrol;
  onChange(vmId: string): void;
}

export class Vm {
  readonly folder: string;
  readonly #context: VmContext;
  readonly #wiring: Wiring;
  /** Keeps a change to the record and the matching change to QEMU together. Never held while waiting for the guest. */
  readonly #exclusive = pLimit(1);
  #record: VmRecord;
  #qemu: QemuProcess | undefined;
  #console: Duplex | undefined;
  #exitIsExpected = false;
  /** What QEMU gave as the reason, if it ended unasked. */
  #shutdownReason: unknown;

  private constructor(context: VmContext, folder: string, networkScope: string, record: VmRecord) {
    this.#context = context;
    this.folder = folder;
    this.#wiring = new Wiring(context, networkScope);
    this.#record = record;
  }

  /** Reads a vm's folder, and takes up its process if that still runs. */
  static async load(context: VmContext, id: string): Promise<Vm | undefined> {
    const folder = context.layout.path("vms", id);
    const record = await readRecord(folder);
    if (!record) return undefined;
    const vm = new Vm(context, folder, await fs.realpath(context.layout.root), record);
    await vm.#findProcess();
    return vm;
  }

  get record(): VmRecord {
    return this.#record;
  }

  get isRunning(): boolean {
    return this.#qemu !== undefined;
  }

  observe(): Promise<ObservedVm> {
    return this.#exclusive(async () => {
      await this.#findProcess();
      const halted = await haltOf(this.#qemu);
      // A QEMU that hangs is still running, and has to be seen as such before it can be stopped.
      if (halted !== "Frozen")
        await this.#forgetUnplugged(OBSERVE_TIMEOUT_MS).catch((error) =>
          this.#warn("cannot list a vm's devices", error),
        );
      const { tags, image, hardware, disks, nics, start, transit } = this.#record;
      const bytes = image.disk ? await virtualBytes(path.join(this.folder, VM_FILES.bootDisk)) : undefined;
      const miswired = this.isRunning && (await this.#wiring.loose(this.#record)).length > 0;
      return {
        tags,
        nics,
        hardware,
        transit,
        ...(start &&
          this.isRunning && {
            running: { ...start, disks, nics, ...(halted && { halted }), ...(miswired && { miswired }) },
          }),
        ending: this.isRunning ? undefined : await endingOf(this.folder, this.#shutdownReason),
        ...(image.disk && { bootDisk: bytes === undefined ? "missing" : { bytes } }),
      };
    });
  }

  /** An `incoming` QEMU waits, paused, for the memory of a guest that was started elsewhere. */
  start({ size, egress, disks, nics }: VmConfig, { incoming = false }: { incoming?: boolean } = {}): Promise<void> {
    return this.#exclusive(async () => {
      await this.#findProcess();
      if (this.#record.transit && !incoming) throw new Error(`${this.#record.tags.name} is being moved`);
      if (this.isRunning) return;
      const bootId = (incoming && this.#record.start?.bootId) || this.#context.environment.random.uuid();
      const bridged = this.#wiring.bridged(nics);
      await this.#save({
        tapped: bridged.map(({ device }) => device),
        hardware: await this.#context.host.hardware(this.#record.hardware),
        disks: disks.map(({ id, device }) => ({ id, device })),
        nics,
        start: { bootId, size, egress },
      });
      const record = this.#record;
      if (!incoming) await writeNetworkConfig(this.folder, nicsInSlotOrder(record));
      const attached = [...record.disks, ...record.nics].map((each) => this.#deviceFor(each));
      await this.#wiring.plugging(record, bridged, async () => {
        const qemu = this.#watch(await launch(this.folder, record.uuid, commandLine(this.folder, record, attached)));
        this.#exitIsExpected = true;
        await qemu.started();
        this.#exitIsExpected = false;
      });
    });
  }

  async stop(timeoutMs: number): Promise<void> {
    const qemu = this.#qemu;
    if (!qemu) return;
    this.#exitIsExpected = true;
    try {
      if (!(await qemu.insist("system_powerdown", {}, () => qemu.hasExited, timeoutMs))) await qemu.kill();
    } finally {
      this.#exitIsExpected = false;
    }
  }

  async resume(): Promise<void> {
    if (this.#qemu) await thaw(this.#qemu);
  }

  /** Grows the boot disk, or the disk with this id, whether or not QEMU has it open. */
  grow(diskId: string | undefined, bytes: number): Promise<void> {
    return this.#exclusive(async () => {
      const file = diskId ? diskFile(this.#context.layout, diskId) : path.join(this.folder, VM_FILES.bootDisk);
      // block_resize would shrink the disk without a word.
      if (((await virtualBytes(file)) ?? 0) >= bytes) return;
      const disk = this.#record.disks.find(({ id }) => id === diskId);
      if (!this.#qemu || (diskId && !disk)) return growDisk(file, bytes);
      const node = deviceId(slotOf(this.#record, disk ? `disk/${disk.device}` : "boot"));
      await this.#qemu.execute("block_resize", { "node-name": node, size: wholeSectors(bytes) });
    });
  }

  attach(kind: Pluggable, wanted: Attachment): Promise<void> {
    return this.#exclusive(async () => {
      const qemu = this.process();
      await this.#forgetUnplugged();
      const present = this.#record[LISTS[kind]];
      const existing = present.find(({ device }) => device === wanted.device);
      if (existing && isDeepStrictEqual(withoutLimits(existing), wanted)) return;
      if (existing) throw new Error(`${this.#record.tags.name} already has another ${kind} as ${wanted.device}`);
      const nics = "id" in wanted ? [] : [wanted];
      const bridged = this.#wiring.bridged(nics);
      await this.#wiring.plugging(this.#record, bridged, async () => {
        await this.#save({ [LISTS[kind]]: [...present, wanted], tapped: tappedWith(this.#record, nics, bridged) });
        try {
          await plug(qemu, this.#deviceFor(wanted));
        } catch (error) {
          await this.#forgetUnplugged();
          throw error;
        }
      });
    });
  }

  limit(device: string, limits: DiskLimits | undefined): Promise<void> {
    return this.#exclusive(async () => {
      const { disks } = this.#record;
      if (sameJson(disks.find((disk) => disk.device === device)?.limits, limits)) return;
      await limitDisk(this.process(), slotOf(this.#record, `disk/${device}`), limits);
      await this.#save({ disks: disks.map((disk) => (disk.device === device ? { ...disk, limits } : disk)) });
    });
  }

  rewire(): Promise<void> {
    return this.#exclusive(async () => {
      const loose = await this.#wiring.loose(this.#record);
      await this.#wiring.plugging(this.#record, loose, async () => {
        for (const nic of loose.filter((each) => !isTapped(this.#record, each)))
          await this.#wiring.moveToTap(this.process(), this.#record, nic);
        await this.#save({ tapped: tappedWith(this.#record, loose, loose) });
      });
    });
  }

  async dial(port: number, timeoutMs?: number): Promise<Socket> {
    const qemu = this.process();
    const netdev = deviceId(slotOf(this.#record, "management"));
    return accepted(qemu, await this.#exclusive(() => forward(qemu, netdev, port)), timeoutMs);
  }

  async detach(key: SlotKey): Promise<void> {
    const slot = this.#record.hardware.slots[key];
    if (!this.#qemu || slot === undefined) return;
    if (!(await unplug(this.#qemu, slot))) {
      throw new Error(`the guest has not let go of ${key}; it goes at the latest when the machine is powered off`);
    }
    await this.#exclusive(() => this.#forgetUnplugged());
  }

  async openStream(target: StreamTarget): Promise<Duplex> {
    if (target.to === "logs") return openSerialLog(this.folder);
    if (target.to === "port") return this.dial(target.port);
    this.process();
    return this.#exclusive(async () => {
      // QEMU serves one client. The newest wins, so that a forgotten session locks nobody out.
      this.#console?.destroy();
      this.#console = await connectIn(this.folder, VM_FILES.console);
      return this.#console;
    });
  }

  amend(changes: Partial<VmRecord>): Promise<void> {
    return this.#exclusive(() => this.#save(changes));
  }

  release(): void {
    this.#qemu?.release();
    this.#context.patrol.remove(this.#record.tags.id);
    this.#console?.destroy();
    this.#qemu = undefined;
    this.#announceNics();
  }

  process(): QemuProcess {
    if (!this.#qemu) throw new Error(`${this.#record.tags.name} is not running`);
    return this.#qemu;
  }

  async #findProcess(): Promise<void> {
    const found = this.#qemu ? undefined : await findProcess(this.folder, this.#record.uuid);
    if (found) this.#recover(this.#watch(found));
  }

  #watch(identity: ProcessIdentity): QemuProcess {
    const changed = (): void => this.#context.onChange(this.#record.tags.id);
    this.#qemu = new QemuProcess(this.#context.environment.clock, identity, {
      onEvent: (event, data) => {
        if (event === "DEVICE_DELETED" || event === "STOP" || event === "RESUME") changed();
        if (event === "SHUTDOWN" && !this.#exitIsExpected) this.#shutdownReason = data?.reason;
        if (event === "STOP" && this.#qemu) this.#recover(this.#qemu);
      },
      onExit: () => {
        this.#qemu = undefined;
        this.#context.patrol.remove(this.#record.tags.id);
        this.#announceNics();
        if (!this.#exitIsExpected) changed();
      },
    });
    this.#shutdownReason = undefined;
    this.#context.patrol.add(this.#record.tags.id, () => this.#beat(identity.pid));
    this.#announceNics();
    return this.#qemu;
  }

  #beat(pid: number): Beat {
    const files = this.#record.disks.map(({ id }) => diskFile(this.#context.layout, id));
    return { pid, files: this.#record.image.disk ? [...files, path.join(this.folder, VM_FILES.bootDisk)] : files };
  }

  /** Drops from the record each device that QEMU lacks: one that the guest gave up, or that a crash kept out. */
  async #forgetUnplugged(timeoutMs?: number): Promise<void> {
    const qemu = this.#qemu;
    if (!qemu) return;
    const isFilled = await filledSlots(qemu, timeoutMs);
    for (const kind of ["disk", "nic"] as const) {
      for (const { device } of this.#record[LISTS[kind]]) {
        const slot = slotOf(this.#record, `${kind}/${device}`);
        if (isFilled(slot)) continue;
        await releaseBackend(qemu, kind, slot);
        await this.#save({ [LISTS[kind]]: this.#record[LISTS[kind]].filter((other) => other.device !== device) });
      }
    }
  }

  async #save(changes: Partial<VmRecord>): Promise<void> {
    const record = withSlots({ ...this.#record, ...changes });
    await writeRecord(this.folder, record);
    this.#record = record;
    this.#announceNics();
  }

  #deviceFor(attachment: Attachment): Device {
    return deviceFor(attachment, this.#record, this.#context.layout, this.#wiring);
  }

  #announceNics(): void {
    this.#wiring.announce(this.#record, this.isRunning);
  }

  #recover(qemu: QemuProcess): void {
    recoverIfHalted(
      qemu,
      this.#context.environment.clock,
      (message) => this.#warn(message),
      () => !this.#record.transit,
    ).catch((error) => this.#warn("cannot tell whether a guest has halted", error));
  }

  #warn(message: string, error?: unknown): void {
    const { namespace, name } = this.#record.tags;
    const cause = error === undefined ? undefined : messageOf(error);
    if (this.isRunning) this.#context.environment.log.warn({ namespace, name, cause }, message);
  }
}
