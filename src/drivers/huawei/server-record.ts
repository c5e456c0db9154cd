// What drover knows of a vm is kept in its server's metadata, so that any host can take the cluster over.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import * as z from "zod";
import { nicSpec, type VmAddress, vmSize, vmTags } from "../../resources/vm.ts";
import { Refused } from "../driver.ts";
import { type Address, labelOf, type Server } from "./model.ts";

const PIECE_KEY = "drover-record-";
/** A new server may have ten entries of metadata, of which the mark and the id take two. */
const MOST_PIECES = 8;
const LONGEST_RECORD_BYTES = 64 * 1024;
/** What the interface of a server without any of its own is called. */
const DEFAULT_DEVICE = "default";

const serverRecord = z.object({
  tags: vmTags,
  /** How often drover has started it since it was made. */
  starts: z.int(),
  /** The size that was asked for, and the flavor that was taken for it. */
  size: vmSize,
  flavor: z.string(),
  egress: z.boolean(),
  bootDiskBytes: z.number(),
  /** The device of its first interface, unless that is one in the cluster's own subnet. */
  primary: z.string().optional(),
  /** Each is noted before it is plugged in, so these may name more than the server has. */
  nics: z.array(nicSpec),
  disks: z.array(z.object({ id: z.string(), device: z.string() })),
  /** Set once it has been rebuilt from the tags, after which it may name less than the server has. */
  rebuilt: z.literal(true).optional(),
});
export type ServerRecord = z.output<typeof serverRecord>;

export function vmIdOf(server: Server): string {
  return labelOf(server, "id") ?? "";
}

/** As much of a new server's record as its tags have room for. */
export function tagsFor({ tags: { placement, ...names }, size, egress }: ServerRecord): Record<string, string> {
  return { ...names, vm: [placement, size.cpus, size.memoryBytes, Number(!!size.flavor), Number(egress)].join("_") };
}

/** It knows of no devices, so the agent asks for each again, which only notes it. */
function recordFromTags(server: Server): ServerRecord | undefined {
  const [id, namespace, name, pool, vm] = ["id", "namespace", "name", "pool", "vm"].map((key) => labelOf(server, key));
  const [placement, cpus, memoryBytes, isNamed, egress] = vm?.split("_").map(Number) ?? [];
  const flavor = server.flavor.id;
  return serverRecord.safeParse({
    tags: { id, namespace, name, pool, placement },
    size: { cpus, memoryBytes, ...(isNamed && { flavor }) },
    ...{ flavor, egress: !!egress, starts: 0, bootDiskBytes: 0, nics: [], disks: [], rebuilt: true },
  }).data;
}

/** A value has 255 characters at most. The record ends with a dot, since an update cannot drop a spare piece. */
export function metadataFor(record: ServerRecord): Record<string, string> {
  const pieces = `${deflateRawSync(JSON.stringify(record)).toString("base64url")}.`.match(/.{1,255}/g) ?? [];
  if (pieces.length > MOST_PIECES)
    throw new Refused("the names of its disks and interfaces are too long together for a server's metadata");
  return Object.fromEntries(pieces.map((piece, index) => [PIECE_KEY + index, piece]));
}

const records = new WeakMap<Server, ServerRecord | undefined>();

/** Undefined if someone has damaged both its metadata and its tags. */
export function recordIn(server: Server): ServerRecord | undefined {
  if (records.has(server)) return records.get(server);
  const pieces = Array.from({ length: MOST_PIECES }, (_, index) => server.metadata?.[PIECE_KEY + index]);
  const packed = Buffer.from(pieces.join("").split(".")[0] ?? "", "base64url");
  try {
    const json = inflateRawSync(packed, { maxOutputLength: LONGEST_RECORD_BYTES }).toString();
    records.set(server, serverRecord.parse(JSON.parse(json)));
  } catch {
    records.set(server, recordFromTags(server));
  }
  return records.get(server);
}

function addressesIn(server: Server, type: Address["OS-EXT-IPS:type"]): Address[] {
  return Object.values(server.addresses ?? {})
    .flat()
    .filter((address) => (address["OS-EXT-IPS:type"] ?? "fixed") === type);
}

export function portAt(server: Server, ip: string): string | undefined {
  return addressesIn(server, "fixed").find(({ addr }) => addr === ip)?.["OS-EXT-IPS:port_id"];
}

/** Of the interfaces that drover gave the server and that it still has, the first one first. */
export function addressesOf(server: Server, { nics, primary }: ServerRecord): VmAddress[] {
  const fixed = addressesIn(server, "fixed");
  const undeclared = fixed.filter(({ addr }) => !nics.some(({ ip }) => ip === addr));
  const implicit = primary === undefined ? (undeclared.find((each) => each.primary) ?? undeclared[0]) : undefined;
  const devices = [
    ...(implicit ? [{ device: DEFAULT_DEVICE, ip: implicit.addr }] : []),
    ...nics.toSorted((one, other) => Number(other.device === primary) - Number(one.device === primary)),
  ];
  return devices.flatMap(({ device, ip }) => {
    const address = fixed.find(({ addr }) => addr === ip);
    const floating = addressesIn(server, "floating").find((each) => each["OS-EXT-IPS:port_id"] === portAt(server, ip));
    return address ? { name: device, ip, mac: address["OS-EXT-IPS-MAC:mac_addr"] ?? "", publicIp: floating?.addr } : [];
  });
}
