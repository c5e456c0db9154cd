import type { Kind } from "./kind.ts";
import { Alert } from "./kinds/alert.ts";
import { Cluster } from "./kinds/cluster.ts";
import { Image } from "./kinds/image.ts";
import { KeyPair } from "./kinds/key-pair.ts";
import { Machine } from "./kinds/machine.ts";
import { MachineClass } from "./kinds/machine-class.ts";
import { MachinePool } from "./kinds/machine-pool.ts";
import { MachineSet } from "./kinds/machine-set.ts";
import { Network } from "./kinds/network.ts";
import { NetworkInterface } from "./kinds/network-interface.ts";
import { PublicIP } from "./kinds/public-ip.ts";
import { Secret } from "./kinds/secret.ts";
import { Source } from "./kinds/source.ts";
import { Volume } from "./kinds/volume.ts";
import { VolumeClass } from "./kinds/volume-class.ts";

export {
  Alert,
  Cluster,
  Image,
  KeyPair,
  Machine,
  MachineClass,
  MachinePool,
  MachineSet,
  Network,
  NetworkInterface,
  PublicIP,
  Secret,
  Source,
  Volume,
  VolumeClass,
};

/** Every kind that users can declare. */
export const KINDS: readonly Kind[] = [
  Machine,
  MachineSet,
  MachineClass,
  MachinePool,
  Cluster,
  Image,
  KeyPair,
  Network,
  Volume,
  VolumeClass,
  NetworkInterface,
  PublicIP,
  Secret,
  Source,
  Alert,
];

const byName = new Map(KINDS.map((kind) => [kind.kind, kind]));

export function findKind(name: string): Kind | undefined {
  return byName.get(name);
}

/** The kind of an object that has already been validated. */
export function kindOf(object: { kind: string }): Kind {
  const kind = byName.get(object.kind);
  if (!kind) throw new Error(`unknown kind ${object.kind}`);
  return kind;
}
