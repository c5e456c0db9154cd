// Manifests in IronCore's dialect, and a way to read a folder of them.
import { stringify } from "yaml";
import { readPath } from "../../src/manifests/read-path.ts";
import { writeFiles } from "./git.js";
import { scratch } from "./server.js";

const GROUPS = {
  Machine: "compute",
  MachineClass: "compute",
  MachinePool: "compute",
  Volume: "storage",
  VolumeClass: "storage",
};

/** `fields` stand beside metadata. */
export function ironcore(kind, name, fields = {}, metadata = {}) {
  const apiVersion = kind === "Secret" ? "v1" : `${GROUPS[kind] ?? "networking"}.ironcore.dev/v1alpha1`;
  return stringify({ apiVersion, kind, metadata: { name, ...metadata }, ...fields }, { aliasDuplicateObjects: false });
}

export const ironMachine = (name, spec, metadata) =>
  ironcore("Machine", name, { spec: { machineClassRef: { name: "small" }, ...spec } }, metadata);

export const templatedVolume = (name, spec, metadata) => ({ name, ephemeral: { volumeTemplate: { metadata, spec } } });

export const templatedNic = (name, spec, metadata) => ({
  name,
  ephemeral: {
    networkInterfaceTemplate: { metadata, spec: { networkRef: { name: "lan" }, ipFamilies: ["IPv4"], ...spec } },
  },
});

export const EPHEMERAL_VIP = { ephemeral: { virtualIPTemplate: { spec: { type: "Public", ipFamily: "IPv4" } } } };

export const documents = (...texts) => texts.join("---\n");

export function folderWith(files) {
  const folder = scratch();
  writeFiles(folder, files);
  return folder;
}

/** Errors name files relative to the folder. */
export async function readIn(folder, start = ".") {
  const { manifests, skipped, errors } = await readPath(`${folder}/${start}`);
  const objects = manifests.map(({ manifest }) => manifest);
  return {
    objects,
    names: objects.map(({ metadata }) => [metadata.namespace, metadata.name].filter(Boolean).join("/")).sort(),
    skipped,
    errors: errors.map((error) => error.replaceAll(`${folder}/`, "")),
  };
}

export const read = (files, start) => readIn(folderWith(files), start);
