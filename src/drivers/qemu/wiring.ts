// Where one vm's NICs lead, as its record says: to a bridge, or to a multicast group while the host is alone.
import type { NicSpec } from "../../resources/vm.ts";
import type { Device } from "./devices.ts";
import type { Dhcp } from "./dhcp.ts";
import type { Fabric, Port } from "./fabric/fabric.ts";
import { deleteBackend } from "./hotplug.ts";
import { type Segment, segmentOf } from "./networks.ts";
import { hubIds, nicDevice, tapOnHub } from "./nic-backends.ts";
import type { QemuProcess } from "./process.ts";
import type { VmRecord } from "./record.ts";
import { hostnameOf } from "./seed.ts";
import { slotOf } from "./slots.ts";

export class Wiring {
  readonly #fabric: Fabric;
  readonly #dhcp: Dhcp;
  readonly #scope: string;

  constructor({ fabric, dhcp }: { fabric: Fabric; dhcp: Dhcp }, scope: string) {
    this.#fabric = fabric;
    this.#dhcp = dhcp;
    this.#scope = scope;
  }

  /** Those of the NICs that belong on a bridge. */
  bridged(nics: NicSpec[]): NicSpec[] {
    return nics.filter((nic) => this.#fabric.carries(nic));
  }

  deviceFor(record: VmRecord, nic: NicSpec): Device {
    const outlet = isTapped(record, nic) ? this.#portOf(record, nic).tap : this.#groupOf(record, nic);
    return nicDevice(slotOf(record, `nic/${nic.device}`), nic, outlet);
  }

  /** Says which of the vm's NICs there are to connect and to answer DHCP for. */
  announce(record: VmRecord, isRunning: boolean): void {
    const ports = (isRunning ? record.nics : []).map((nic) => this.#portOf(record, nic));
    const local = ports.filter((port) => !isTapped(record, port));
    this.#dhcp.set(
      record.tags.id,
      local.map((port) => ({ ...port, segment: this.#groupOf(record, port) })),
    );
    this.#fabric.set(
      record.tags.id,
      ports.filter((port) => isTapped(record, port)),
    );
  }

  /** The NICs that belong on a bridge and are not on it. */
  async loose(record: VmRecord): Promise<NicSpec[]> {
    await this.#fabric.atRest();
    const isConnected = (nic: NicSpec): boolean =>
      isTapped(record, nic) && this.#fabric.isConnected(this.#portOf(record, nic).tap);
    return this.bridged(record.nics).filter((nic) => !isConnected(nic));
  }

  plugging(record: VmRecord, nics: NicSpec[], makeTaps: () => Promise<void>): Promise<void> {
    return this.#fabric.plugging(
      nics.map((nic) => this.#portOf(record, nic)),
      makeTaps,
    );
  }

  /** The group goes first, since two guests that were on both would make a loop. It can be repeated from any point. */
  async moveToTap(qemu: QemuProcess, record: VmRecord, nic: NicSpec): Promise<void> {
    const slot = slotOf(record, `nic/${nic.device}`);
    for (const id of [...hubIds(slot, "socket"), ...hubIds(slot, "tap")]) await deleteBackend(qemu, "nic", id);
    for (const netdev of tapOnHub(slot, this.#portOf(record, nic).tap)) await qemu.execute("netdev_add", netdev);
  }

  #portOf({ tags, hostname }: VmRecord, nic: NicSpec): Port {
    return { ...nic, hostname: hostnameOf({ tags, hostname }), tap: this.#fabric.tapName(tags.id, nic.device) };
  }

  #groupOf({ tags }: VmRecord, { network }: NicSpec): Segment {
    return segmentOf(this.#scope, tags.namespace, network);
  }
}

export function isTapped({ tapped }: VmRecord, { device }: NicSpec): boolean {
  return tapped?.includes(device) ?? false;
}

/** The record's `tapped`, with these of `nics` on taps and its other NICs as they were. */
export function tappedWith(record: VmRecord, nics: NicSpec[], onTaps: NicSpec[]): string[] {
  const others = (record.tapped ?? []).filter((device) => nics.every((nic) => nic.device !== device));
  return [...others, ...onTaps.map(({ device }) => device)];
}
