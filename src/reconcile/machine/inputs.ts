// What a machine is made from, looked up by name. What is not there yet is a reason to wait, never an error.

import { hash } from "node:crypto";
import { type Kind, type SpecOf, specOf } from "../../resources/kind.ts";
import { secretValue } from "../../resources/kinds/secret.ts";
import { keyOf, type Resource } from "../../resources/object.ts";
import { Image, KeyPair, Machine, MachineClass, Secret, Volume } from "../../resources/registry.ts";
import type { BootSpec, ImageSpec } from "../../resources/vm.ts";
import { rememberRecent } from "../../runtime/memo.ts";
import type { View } from "../../store/view.ts";
import { clustersBySecret } from "../cloud/tables.ts";
import { mayUse } from "../finalizers.ts";
import { findImage } from "../image-names.ts";
import type { StoredMachine } from "../tables.ts";

export function lookUp<K extends Kind>(
  view: View,
  machine: StoredMachine,
  kind: K,
  name: string,
  waits: string[],
): SpecOf<K> | undefined {
  const namespace = kind.namespaced ? machine.metadata.namespace : undefined;
  const object: Resource | undefined = view.get(kind as Kind, keyOf({ namespace, name }));
  if (object && mayUse(machine, object)) return specOf(kind, object);
  waits.push(`${kind.kind} ${name} ${object ? "is being deleted" : "does not exist"}`);
  return undefined;
}

/** They are no part of what a machine is made from. */
const withoutAliases = rememberRecent((image: ImageSpec): ImageSpec => ({ ...image, aliases: undefined }));

export function imageOf(view: View, machine: StoredMachine, name: string, waits: string[]): ImageSpec | undefined {
  const found = findImage(view, name);
  if (typeof found === "string") return void waits.push(found);
  const image = lookUp(view, machine, Image, found.metadata.name, waits);
  return image?.aliases ? withoutAliases(image) : image;
}

/** A machine without an image of its own boots from its first volume, if that is made from one. */
export function rootImageOf(view: View, machine: StoredMachine): string | undefined {
  const { image, volumes } = specOf(Machine, machine);
  const [first] = volumes;
  if (image !== undefined || !first) return undefined;
  if (first.volume === undefined) return first.ephemeral?.image;
  return view.get(Volume, keyOf({ namespace: machine.metadata.namespace, name: first.volume }))?.spec.image;
}

export function classOf(view: View, machine: StoredMachine, waits: string[]): SpecOf<typeof MachineClass> | undefined {
  return lookUp(view, machine, MachineClass, machine.spec.class, waits);
}

function userDataOf(view: View, machine: StoredMachine, waits: string[]): string | undefined {
  const { userData, userDataFrom } = specOf(Machine, machine);
  if (!userDataFrom) return userData;
  // Otherwise whoever may declare a machine beside that Secret would have the whole cloud account.
  if (view.count(clustersBySecret, keyOf({ ...machine.metadata, name: userDataFrom.secret })) > 0)
    return void waits.push(`Secret ${userDataFrom.secret} has the keys of a Cluster, which no guest is given`);
  const secret = lookUp(view, machine, Secret, userDataFrom.secret, waits);
  const value = secret && secretValue(secret, userDataFrom.key);
  if (secret && value === undefined) waits.push(`Secret ${userDataFrom.secret} has no key ${userDataFrom.key}`);
  return value;
}

const bootFrom = rememberRecent(
  (image: BootSpec["image"], userData: string | undefined, ...publicKeys: string[]): BootSpec => ({
    image,
    publicKeys,
    userData,
  }),
);

/** Undefined unless all of it is there. */
export function bootOf(view: View, machine: StoredMachine, waits: string[] = []): BootSpec | undefined {
  const spec = specOf(Machine, machine);
  const waitsBefore = waits.length;
  const imageName = spec.image ?? rootImageOf(view, machine);
  const image = imageName === undefined ? undefined : imageOf(view, machine, imageName, waits);
  const keys = spec.keyPairs.map((name) => lookUp(view, machine, KeyPair, name, waits)?.publicKey ?? "");
  const userData = userDataOf(view, machine, waits);
  if (waits.length > waitsBefore) return undefined;
  const boot = bootFrom(image, userData, ...keys);
  if (imageName === spec.image && !spec.hostname) return boot;
  return { ...boot, fromVolume: imageName !== spec.image || undefined, hostname: spec.hostname };
}

/** Tells when what a vm was made from has changed. */
export const bootDigestOf = rememberRecent((boot: BootSpec): string =>
  hash("sha256", JSON.stringify(boot)).slice(0, 8),
);
