// What an agent would hand a driver.
import { randomUUID } from "node:crypto";
import { MIB } from "../../src/resources/quantity.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { systemRandom } from "../../src/runtime/random.ts";
import { silentLog } from "./log.js";

export const environment = { clock: systemClock, random: systemRandom, log: silentLog };
export const neverAborted = new AbortController().signal;

const tags = (name) => ({ id: randomUUID(), namespace: "default", name, pool: "local" });

export const vmTags = (name, more) => ({ ...tags(name), placement: 1, ...more });
export const diskSpec = (device, mebibytes = 8) => ({ ...tags(`disk-${device}`), device, bytes: mebibytes * MIB });

export function nicSpec(device, host, network = "lan", subnet = "10.1.0") {
  const mac = `52:54:00:00:00:${host.toString(16).padStart(2, "0")}`;
  return { device, name: `nic-${host}`, mac, ip: `${subnet}.${host}`, network, cidr: `${subnet}.0/24` };
}

export function vmConfig(more) {
  return { size: { cpus: 1, memoryBytes: 128 * MIB }, egress: false, disks: [], nics: [], ...more };
}
