// Builders for valid manifests. Each takes a name, fields of the spec, and further metadata.
import { readManifest } from "../../src/resources/manifest.ts";

export function manifest(kind, name, spec = {}, metadata = {}) {
  const fields = kind === "Secret" ? spec : { spec };
  const result = readManifest({ apiVersion: "drover/v1", kind, metadata: { name, ...metadata }, ...fields });
  if (result.problems) throw new Error(JSON.stringify(result.problems));
  return result.manifest;
}

function builder(kind, defaultName, defaults) {
  return (name = defaultName, spec = {}, metadata = {}) => manifest(kind, name, { ...defaults, ...spec }, metadata);
}

export const machineClass = builder("MachineClass", "small", { cpu: 2, memory: "4Gi" });
export const pool = builder("MachinePool", "rack-1", { driver: "simulated" });
export const network = builder("Network", "lan", { cidr: "10.1.0.0/16" });
export const volume = builder("Volume", "data", { size: "1Gi" });
export const machineSet = (name, { spec, labels, ...fields } = {}, metadata = {}) =>
  manifest(
    "MachineSet",
    name,
    { ...fields, template: { metadata: { labels: labels ?? {} }, spec: { class: "small", ...spec } } },
    metadata,
  );
export const machine = builder("Machine", "web-1", { class: "small" });

/** Fields for a machine with one ephemeral volume and one ephemeral interface on `lan`. */
export const attachments = {
  volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
  networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
};
