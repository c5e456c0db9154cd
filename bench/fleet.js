// The manifests of a fleet, as a person would write them: 100 objects to a file.
const PER_FILE = 100;

export const manifest = (kind, name, spec) => ({ apiVersion: "drover/v1", kind, metadata: { name }, spec });

export const bareMachineYaml = (name) => `apiVersion: drover/v1
kind: Machine
metadata:
  name: ${name}
spec:
  class: small
`;

export const machineYaml = (name, className = "small") => `apiVersion: drover/v1
kind: Machine
metadata:
  name: ${name}
  labels:
    app: web
spec:
  class: ${className}
  volumes:
    - name: scratch
      ephemeral:
        size: 1Gi
  networkInterfaces:
    - name: eth0
      ephemeral:
        network: lan
`;

const poolYaml = (name) => `apiVersion: drover/v1
kind: MachinePool
metadata:
  name: ${name}
spec:
  driver: simulated
  limits:
    cpu: 64
    memory: 256Gi
`;

export const BASE_YAML = `apiVersion: drover/v1
kind: MachineClass
metadata: { name: small }
spec: { cpu: 2, memory: 4Gi }
---
apiVersion: drover/v1
kind: Network
metadata: { name: lan }
spec: { cidr: 10.0.0.0/12 }
`;

export function filesOf(prefix, count, yamlOf) {
  const files = {};
  for (let start = 0; start < count; start += PER_FILE) {
    const documents = Array.from({ length: Math.min(PER_FILE, count - start) }, (_, index) =>
      yamlOf(`${prefix}-${start + index}`),
    );
    files[`${prefix}s-${start / PER_FILE}.yaml`] = documents.join("---\n");
  }
  return files;
}

export function fleetFiles({ machines, pools }) {
  return { "base.yaml": BASE_YAML, ...filesOf("pool", pools, poolYaml), ...filesOf("machine", machines, machineYaml) };
}

/** A fleet with a folder for its machines, and one for its pools, of which it has a tenth as many. */
export function foldersFor(machines) {
  const files = Object.entries(fleetFiles({ machines, pools: machines / 10 }));
  return Object.fromEntries(files.map(([name, content]) => [name.replace(/^(\w+)-/, "$1/$&"), content]));
}

/** One of its files. */
export const EDITED_FILE = "machines/machines-0.yaml";
