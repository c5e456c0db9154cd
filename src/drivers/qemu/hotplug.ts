// Plugging devices into a running QEMU and out of it. Each step can be repeated after a crash at any point.

import { type Device, deviceId } from "./devices.ts";
import { hubIds } from "./nic-backends.ts";
import type { QemuProcess } from "./process.ts";
import type { Pluggable } from "./slots.ts";

const UNPLUG_TIMEOUT_MS = 30_000;
const RELEASE_TIMEOUT_MS = 5000;

/** Resolves to a test of whether a slot holds a device. */
export async function filledSlots(qemu: QemuProcess, timeoutMs?: number): Promise<(slot: number) => boolean> {
  const children = await qemu.execute<Array<{ name: string }>>("qom-list", { path: "/machine/peripheral" }, timeoutMs);
  return (slot) => children.some(({ name }) => name === deviceId(slot));
}

export async function plug(qemu: QemuProcess, { behind = [], backend, frontend }: Device): Promise<void> {
  for (const netdev of behind) await qemu.execute("netdev_add", netdev);
  if ("blockdev" in backend) await qemu.execute("blockdev-add", backend.blockdev);
  else await qemu.execute("netdev_add", backend.netdev);
  await qemu.execute("device_add", frontend);
}

/** Asks the guest to give a device up, and resolves to whether it did. */
export function unplug(qemu: QemuProcess, slot: number): Promise<boolean> {
  const isGone = async (): Promise<boolean> => !(await filledSlots(qemu))(slot);
  return qemu.insist("device_del", { id: deviceId(slot) }, isGone, UNPLUG_TIMEOUT_MS);
}

/** Closes the file or socket, if any, that stood behind a slot that is now empty. */
export async function releaseBackend(qemu: QemuProcess, kind: Pluggable, slot: number): Promise<void> {
  const behind = kind === "nic" ? [...hubIds(slot, "socket"), ...hubIds(slot, "tap")] : [];
  for (const id of [deviceId(slot), ...behind]) await deleteBackend(qemu, kind, id);
}

export async function deleteBackend(qemu: QemuProcess, kind: Pluggable, id: string): Promise<void> {
  const [command, args] = kind === "disk" ? ["blockdev-del", { "node-name": id }] : ["netdev_del", { id }];
  // A disk stays "in use" for a moment after its device has gone.
  const release = (): Promise<boolean> =>
    qemu.execute(command, args).then(
      () => true,
      (error: Error) => qemu.hasExited || /not found|(Failed to|Cannot) find/.test(error.message),
    );
  if (!(await qemu.waitFor(release, RELEASE_TIMEOUT_MS)))
    throw new Error(`QEMU does not let go of the ${kind} in ${id}`);
}
