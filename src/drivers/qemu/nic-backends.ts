// What stands behind a NIC. One on a multicast group has a hub in between, since QEMU cannot give a running NIC another
// backend, but can change what else is on its hub.
import type { NicSpec } from "../../resources/vm.ts";
import { type Device, deviceId, type Netdev, networkDevice } from "./devices.ts";
import { LOOPBACK, type Segment, segmentAddress } from "./networks.ts";

function tapBackend(ifname: string): Netdev {
  return { type: "tap", ifname, script: "no", downscript: "no" };
}

function onHub(slot: number, netdev: Netdev): Netdev[] {
  const id = `${deviceId(slot)}-${netdev.type}`;
  return [
    { ...netdev, id },
    { type: "hubport", id: `${id}-port`, hubid: slot, netdev: id },
  ];
}

/** The ids of what is on a slot's hub for this type of backend, in the order in which they can be deleted. */
export function hubIds(slot: number, type: "socket" | "tap"): string[] {
  return onHub(slot, { type })
    .map(({ id }) => `${id}`)
    .reverse();
}

export function tapOnHub(slot: number, tap: string): Netdev[] {
  return onHub(slot, { ...tapBackend(tap), vnet_hdr: false });
}

/** `outlet` is a multicast group, or the name of a tap. */
export function nicDevice(slot: number, { mac, mtu }: NicSpec, outlet: Segment | string): Device {
  const isTap = typeof outlet === "string";
  const { backend, frontend } = networkDevice(slot, mac, isTap ? tapBackend(outlet) : { type: "hubport", hubid: slot });
  const behind = isTap ? [] : onHub(slot, { type: "socket", mcast: segmentAddress(outlet), localaddr: LOOPBACK });
  return { behind, backend, frontend: mtu ? { ...frontend, host_mtu: mtu } : frontend };
}
