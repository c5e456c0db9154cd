// The old host's part of a move. What never changes goes first, so that a refusal costs the guest nothing.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { MIB } from "../../../resources/quantity.ts";
import type { Departure } from "../../driver.ts";
import type { Layout } from "../files.ts";
import { virtualBytes } from "../qcow2.ts";
import { VM_FILES } from "../record.ts";
import { openSerialLog } from "../serial-log.ts";
import type { Vm } from "../vm.ts";
import { diskFilesOf, type Offer } from "./cargo.ts";
import { migrate } from "./migrate.ts";
import type { Caller } from "./wire.ts";

async function read(vm: Vm, names: string[]): Promise<Offer["files"]> {
  const files: Record<string, string> = {};
  for (const name of vm.record.uefi ? [...names, VM_FILES.uefiVariables] : names)
    files[name] = await fs.readFile(path.join(vm.folder, name), "base64");
  return files;
}

async function offerOf(layout: Layout, vm: Vm, live: boolean): Promise<Offer> {
  const { uuid, image, cmdline, hostname, hardware, start } = vm.record;
  const sizes: Offer["sizes"] = {};
  const used: Offer["sizes"] = {};
  for (const [name, file] of diskFilesOf(layout, vm.record)) {
    const bytes = await virtualBytes(file);
    if (bytes === undefined) throw new Error("one of its disks has vanished");
    sizes[name] = bytes;
    used[name] = (await fs.stat(file)).blocks * 512;
  }
  const usedBytes = Object.values(used).reduce((sum, bytes) => sum + bytes, 0);
  const seed = (await fs.readdir(path.join(vm.folder, VM_FILES.seed))).filter((name) => !name.includes("."));
  const files = await read(vm, [VM_FILES.ignition, ...seed.map((name) => `${VM_FILES.seed}/${name}`)]);
  return { live, uuid, bootId: start?.bootId, image, cmdline, hostname, hardware, sizes, usedBytes, used, files };
}

async function copy(caller: Caller, call: string, file: string): Promise<void> {
  const hash = createHash("sha256");
  async function* chunks(): AsyncIterable<Buffer> {
    for await (const chunk of createReadStream(file, { highWaterMark: MIB })) {
      hash.update(chunk);
      yield chunk;
    }
  }
  const arrived = await caller.upload<string>(call, Readable.from(chunks(), { objectMode: false }));
  if (arrived !== hash.digest("hex")) throw new Error(`${path.basename(file)} did not arrive whole`);
}

export async function send(layout: Layout, vm: Vm, departure: Departure, caller: Caller): Promise<void> {
  const { live, disks, shutdownTimeoutMs } = departure;
  await vm.amend({ transit: { direction: "out", disks } });
  if (live && (!vm.isRunning || disks.length !== vm.record.disks.length))
    throw new Error("the guest has stopped, or given up a disk");
  for (const digest of await caller.call<string[]>("offer", await offerOf(layout, vm, live)))
    await copy(caller, `image/${digest}`, layout.path("images", digest));
  if (live) {
    await caller.call("start");
    await migrate(vm, caller);
  } else {
    await vm.stop(shutdownTimeoutMs);
    for (const [name, file] of diskFilesOf(layout, vm.record)) await copy(caller, `disk/${name}`, file);
  }
  const log = (await buffer(await openSerialLog(vm.folder))).toString("base64");
  await caller.call("finish", { ...(await read(vm, [])), [VM_FILES.serialLog]: log });
}
