// What a guest learns at boot: a NoCloud seed for cloud-init, and a config for Ignition. Every vm gets both.
import fs from "node:fs/promises";
import path from "node:path";
import { stringify } from "yaml";
import * as z from "zod";
import type { BootSpec, NicSpec, VmTags } from "../../resources/vm.ts";
import { writeDurably } from "../../runtime/durable-file.ts";
import { PRIVATE_FOLDER } from "./files.ts";
import { MANAGEMENT_MAC } from "./networks.ts";
import { VM_FILES } from "./record.ts";

const ignitionUser = z.looseObject({ name: z.string(), sshAuthorizedKeys: z.array(z.string()).nullish() });
const ignitionConfig = z.looseObject({
  ignition: z.looseObject({ version: z.string() }),
  passwd: z.looseObject({ users: z.array(ignitionUser).nullish() }).nullish(),
});
type IgnitionConfig = z.output<typeof ignitionConfig>;

/** Strings are quoted because cloud-init reads YAML 1.1, where a MAC address of digits is a number in base 60. */
function toYaml(value: object): string {
  return stringify(value, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", lineWidth: 0 });
}

/** The config, if the user data is meant for Ignition. Errors quote none of it. */
function asIgnition(userData: string): IgnitionConfig | undefined {
  if (!userData.trimStart().startsWith("{") || !/"ignition"\s*:/.test(userData)) return undefined;
  let json: unknown;
  try {
    json = JSON.parse(userData);
  } catch {
    throw new Error("the user data looks like an Ignition config, but is not valid JSON");
  }
  const { data, error } = ignitionConfig.safeParse(json);
  if (error) throw new Error(`the Ignition config in the user data has a bad ${error.issues[0]?.path.join(".")}`);
  return data;
}

/** Authorizes the keys for `core`, the user that Fedora CoreOS and Flatcar come with. */
function withKeys(config: IgnitionConfig, publicKeys: string[]): IgnitionConfig {
  if (publicKeys.length === 0) return config;
  const users = config.passwd?.users ?? [];
  const core = users.find(({ name }) => name === "core");
  // Ignition refuses a key that is listed twice.
  const sshAuthorizedKeys = [...new Set([...(core?.sshAuthorizedKeys ?? []), ...publicKeys])];
  const others = users.filter((user) => user !== core);
  return { ...config, passwd: { ...config.passwd, users: [{ ...core, name: "core", sshAuthorizedKeys }, ...others] } };
}

/** Linux allows a host name 64 bytes, and a machine's name may be longer. */
export function hostnameOf({ tags, hostname }: { tags: VmTags; hostname?: string }): string {
  return hostname ?? tags.name.slice(0, 63).replace(/[.-]+$/, "");
}

export async function writeSeed(vmFolder: string, tags: VmTags, boot: BootSpec): Promise<void> {
  const publicKeys = boot.publicKeys.map((key) => key.trim());
  // Neither cloud-init nor Ignition recognizes what follows a byte order mark.
  const userData = boot.userData?.replace(/^\uFEFF/, "") ?? "";
  const ignition = asIgnition(userData);
  const forIgnition =
    ignition && publicKeys.length === 0
      ? userData
      : JSON.stringify(withKeys(ignition ?? { ignition: { version: "3.0.0" } }, publicKeys));
  const seed = {
    "meta-data": toYaml({
      "instance-id": tags.id,
      "local-hostname": hostnameOf({ tags, hostname: boot.hostname }),
      "public-keys": publicKeys,
    }),
    "user-data": ignition ? "" : userData,
    // Left alone, cloud-init configures the network on the first boot only, and misses NICs that came later.
    "vendor-data": `#cloud-config\n${toYaml({ updates: { network: { when: ["boot-new-instance", "boot"] } } })}`,
  };
  await fs.mkdir(path.join(vmFolder, VM_FILES.seed), PRIVATE_FOLDER);
  await Promise.all([
    writeDurably(path.join(vmFolder, VM_FILES.ignition), forIgnition),
    ...Object.entries(seed).map(([name, text]) => writeDurably(path.join(vmFolder, VM_FILES.seed, name), text)),
  ]);
}

/** Only while the vm is off: QEMU takes the sizes of the seed's files once, at its start. */
export function writeNetworkConfig(vmFolder: string, nics: NicSpec[]): Promise<void> {
  const interfaces = [
    ...nics.map(({ mac, ip, cidr, mtu, gateway, dns }) => ({
      match: { macaddress: mac },
      addresses: [`${ip}/${cidr.split("/")[1]}`],
      mtu,
      routes: gateway && gateway !== ip ? [{ to: "0.0.0.0/0", via: gateway }] : undefined,
      nameservers: dns && { addresses: dns },
    })),
    { match: { macaddress: MANAGEMENT_MAC }, dhcp4: true },
  ];
  const ethernets = Object.fromEntries(interfaces.map((settings, index) => [`eth${index}`, settings]));
  return writeDurably(path.join(vmFolder, VM_FILES.seed, "network-config"), toYaml({ version: 2, ethernets }));
}
