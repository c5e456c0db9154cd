import type { DiskLimits } from "../../resources/vm.ts";
import { deviceId } from "./devices.ts";
import type { QemuProcess } from "./process.ts";

/** Zero lifts a limit. They last as long as the process, so each start and each move sets them anew. */
export async function limitDisk(
  qemu: QemuProcess,
  slot: number,
  { iops = 0, throughput = 0 }: DiskLimits = {},
): Promise<void> {
  const id = `${deviceId(slot)}/virtio-backend`;
  const oneWay = { iops_rd: 0, iops_wr: 0, bps_rd: 0, bps_wr: 0 };
  await qemu.execute("block_set_io_throttle", { id, group: deviceId(slot), iops, bps: throughput, ...oneWay });
}
