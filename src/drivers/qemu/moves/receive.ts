// The new host's part of a move. The vm's record comes first and says that all else is only a copy under way.
import fs from "node:fs/promises";
import type { Http2Stream } from "node:http2";
import path from "node:path";
import { json } from "node:stream/consumers";
import prettyBytes from "pretty-bytes";
import type { Arrival } from "../../../resources/vm.ts";
import { flushToDisk, moveDurably, PRIVATE_FILE, withFile, writeDurably } from "../../../runtime/durable-file.ts";
import { makeDisk, readDisk } from "../disks.ts";
import { PRIVATE_FOLDER } from "../files.ts";
import { findUefi } from "../host.ts";
import { type ImageStore, save, storedPath } from "../image-store.ts";
import { QEMU_IMG, run } from "../programs.ts";
import { type BaseDisk, createDisk, inspectBase } from "../qcow2.ts";
import { connectIn } from "../qmp.ts";
import { VM_FILES, type VmRecord, writeRecord } from "../record.ts";
import { withSlots } from "../slots.ts";
import type { Vm, VmContext } from "../vm.ts";
import { BOOT, diskFilesOf, nodesOf, type Offer, offer, SOCKETS, smallFiles, type Tunnel } from "./cargo.ts";
import { splice, TAKEN } from "./wire.ts";

const LOAD_TIMEOUT_MS = 30_000;

export interface Surroundings extends Pick<VmContext, "layout" | "host"> {
  images: ImageStore;
  find(vmId: string): Promise<Vm | undefined>;
}

async function uefiFor({ files }: Offer): Promise<string | undefined> {
  const variables = files[VM_FILES.uefiVariables];
  if (variables === undefined) return undefined;
  const uefi = await findUefi();
  if ((await fs.stat(uefi.variables)).size === Buffer.byteLength(variables, "base64")) return uefi.code;
  throw new Error("the UEFI firmware is of another size than the guest's");
}

/** Finding out halfway would have cost the guest a restart, and paused every other guest of this host. */
async function checkRoom(folder: string, usedBytes: number): Promise<void> {
  const { bavail, bsize } = await fs.statfs(folder);
  const [needed, free] = [usedBytes, bavail * bsize].map((bytes) => prettyBytes(bytes, { binary: true }));
  if (usedBytes > bavail * bsize) throw new Error(`the disks take ${needed}, and only ${free} are free`);
}

export class Receiver {
  readonly #around: Surroundings;
  readonly #arrival: Arrival;
  #taken: { offer: Offer; vm: Vm } | undefined;
  #isWhole = false;

  constructor(around: Surroundings, arrival: Arrival) {
    this.#around = around;
    this.#arrival = arrival;
  }

  get isWhole(): boolean {
    return this.#isWhole;
  }

  async handle([call, name = ""]: string[], stream: Http2Stream): Promise<unknown> {
    // A failure must leave the stream open for the refusal.
    const chunks = stream.iterator({ destroyOnReturn: false });
    if (call === "offer" && !this.#taken) return this.#take(offer.parse(await json(chunks)));
    if (!this.#taken || this.#isWhole) throw new Error(`${call} comes out of turn`);
    const { vm, offer: offered } = this.#taken;
    if (call === "tunnel") return this.#tunnel(vm, name as Tunnel, stream);
    if (call === "image") return this.#around.images.add({ chunks }, () => {});
    if (call === "disk") return this.#store(vm, name, chunks);
    const message = await json(chunks);
    if (call === "start") return this.#start(vm, offered);
    if (call === "disks-done") return vm.process().execute("nbd-server-stop");
    if (call === "memory-done") return this.#awaitMemory(vm);
    if (call === "finish") return this.#finish(vm, smallFiles.parse(message));
    throw new Error(`${call} is not part of a move`);
  }

  /** Resolves to the digests of the images that this host lacks. */
  async #take(offered: Offer): Promise<string[]> {
    const { layout, host, images, find } = this.#around;
    const { tags, config } = this.#arrival;
    const { live, uuid, bootId = "", image, cmdline, hostname, hardware, files, sizes } = offered;
    const present = [await find(tags.id), ...(await Promise.all(config.disks.map(({ id }) => readDisk(layout, id))))];
    if (present.some(Boolean)) throw new Error("the vm or one of its disks is there already");
    const { accelerator } = await host.hardware();
    if (live && accelerator !== hardware.accelerator)
      throw new Error(`guests run under ${accelerator}, and this one under ${hardware.accelerator}`);
    const record: VmRecord = {
      ...{ tags, uuid, image, cmdline, hostname, hardware, uefi: await uefiFor(offered), nics: config.nics },
      disks: config.disks.map(({ id, device }) => ({ id, device })),
      start: live ? { bootId, size: config.size, egress: config.egress } : undefined,
      transit: { direction: "in", disks: config.disks.map(({ id }) => id) },
    };
    await layout.create(layout.path("vms", tags.id), async (folder) => {
      const away = new Map<string, number>();
      for (const { id, folder: name } of config.disks)
        if (name) away.set(name, (away.get(name) ?? 0) + (offered.used[id] ?? 0));
      for (const [name, bytes] of away) await checkRoom(layout.volumeFolder(name), bytes);
      await checkRoom(
        folder,
        [...away.values()].reduce((left, bytes) => left - bytes, offered.usedBytes),
      );
      await fs.mkdir(path.join(folder, VM_FILES.seed), PRIVATE_FOLDER);
      for (const [name, content] of Object.entries({ ...files, [VM_FILES.serialLog]: "" }))
        await writeDurably(path.join(folder, name), Buffer.from(content, "base64"));
      await writeRecord(folder, withSlots(record));
    });
    this.#taken = { offer: offered, vm: (await find(tags.id)) as Vm };
    for (const disk of config.disks) await makeDisk(layout, { ...disk, bytes: sizes[disk.id] ?? disk.bytes });
    const lacking: string[] = [];
    for (const digest of new Set(Object.values(image))) if (!(await images.has(digest))) lacking.push(digest);
    return lacking;
  }

  async #baseOf({ record: { image } }: Vm): Promise<(BaseDisk & { path: string }) | undefined> {
    if (!image.disk) return undefined;
    const base = await inspectBase(this.#around.layout.path("images", image.disk), "the base image");
    return { ...base, path: storedPath(image.disk) };
  }

  /** A disk's header may name other files of this host, so the only name that it keeps is the one given here. */
  #store(vm: Vm, name: string, chunks: AsyncIterable<Buffer>): Promise<string> {
    const { layout } = this.#around;
    const target = diskFilesOf(layout, vm.record).get(name);
    if (!target) throw new Error("the vm has no such disk");
    const volumeFolder = this.#arrival.config.disks.find(({ id }) => id === name)?.folder;
    return layout.stage(async (folder) => {
      const file = await layout.placeData(folder, name, volumeFolder);
      const digest = await save(file, { chunks }, () => {});
      await fs.chmod(file, PRIVATE_FILE);
      const base = name === BOOT ? await this.#baseOf(vm) : undefined;
      await inspectBase(file, "a disk", { isOverlay: base !== undefined });
      if (base) await run(QEMU_IMG, ["rebase", "-u", "-f", "qcow2", "-b", base.path, "-F", base.format, file]);
      // The data file of a disk in a volume folder is a link, and what it leads to is on the same file system.
      await moveDurably(file, volumeFolder ? await fs.readlink(target) : target);
      return digest;
    });
  }

  async #start(vm: Vm, { sizes }: Offer): Promise<void> {
    const base = await this.#baseOf(vm);
    if (base) await createDisk(path.join(vm.folder, VM_FILES.bootDisk), sizes[BOOT] ?? 0, base);
    await vm.start(this.#arrival.config, { incoming: true });
    const qemu = vm.process();
    await qemu.execute("nbd-server-start", { addr: { type: "unix", data: { path: SOCKETS.disks } } });
    for (const node of nodesOf(vm.record))
      await qemu.execute("block-export-add", { type: "nbd", id: `export-${node}`, "node-name": node, writable: true });
    await qemu.execute("migrate-incoming", { uri: `unix:${SOCKETS.memory}` });
  }

  async #tunnel(vm: Vm, tunnel: Tunnel, stream: Http2Stream): Promise<typeof TAKEN> {
    splice(stream, await connectIn(vm.folder, tunnel === "disks" ? SOCKETS.disks : SOCKETS.memory));
    return TAKEN;
  }

  async #awaitMemory(vm: Vm): Promise<void> {
    const qemu = vm.process();
    const isLoaded = async (): Promise<boolean> =>
      (await qemu.execute<{ status: string }>("query-status")).status !== "inmigrate";
    if (!(await qemu.waitFor(isLoaded, LOAD_TIMEOUT_MS))) throw new Error("QEMU has not taken in the guest's memory");
  }

  async #finish(vm: Vm, files: Offer["files"]): Promise<void> {
    const { layout, images } = this.#around;
    for (const [name, content] of Object.entries(files)) {
      // In place, since a paused QEMU has these open.
      await withFile(path.join(vm.folder, name), "r+", async (handle) => {
        await handle.writeFile(Buffer.from(content, "base64"));
        await handle.sync();
      });
    }
    for (const digest of Object.values(vm.record.image))
      if (!(await images.has(digest))) throw new Error("an image did not arrive whole");
    for (const file of diskFilesOf(layout, vm.record).values()) await flushToDisk(file);
    await flushToDisk(vm.folder);
    this.#isWhole = true;
  }
}
