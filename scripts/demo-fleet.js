// The manifests that the demo pushes.

export const ADDRESSES = { alpha: "10.1.0.11", beta: "10.1.0.12" };

/** What a guest prints on its console once the other has answered a ping. */
export const REACHED = / reached \w+: /;

function infrastructure(driver) {
  const image = `---
apiVersion: drover/v1
kind: Image
metadata: { name: tiny }
spec: { kernel: vmlinuz, initrd: initrd.gz, cmdline: console=ttyS0 quiet panic=-1 }
`;
  return `apiVersion: drover/v1
kind: MachinePool
metadata: { name: local }
spec: { driver: ${driver}, limits: { machines: 4 } }
---
apiVersion: drover/v1
kind: MachineClass
metadata: { name: tiny }
spec: { cpu: 1, memory: 128Mi }
---
apiVersion: drover/v1
kind: Network
metadata: { name: lan }
spec: { cidr: 10.1.0.0/24 }
${driver === "qemu" ? image : ""}`;
}

function machine(driver, name, peer) {
  const guest = `  image: tiny
  userData: |
    #!/bin/sh
    until reply=$(ping -c 1 -W 1 ${ADDRESSES[peer]} | grep "bytes from"); do sleep 1; done
    echo "$(hostname) reached ${peer}: $reply"
`;
  return `apiVersion: drover/v1
kind: Machine
metadata: { name: ${name} }
spec:
  class: tiny
  power: "On"
  disposable: true
  volumes:
    - { name: scratch, ephemeral: { size: 64Mi } }
  networkInterfaces:
    - { name: eth0, ephemeral: { network: lan${name in ADDRESSES ? `, ip: ${ADDRESSES[name]}` : ""} } }
${driver === "qemu" ? guest : ""}`;
}

/** By file name. gamma waits under a name that drover ignores, for the user to add. */
export function fleetFiles(driver) {
  return {
    "infrastructure.yaml": infrastructure(driver),
    "alpha.yaml": machine(driver, "alpha", "beta"),
    "beta.yaml": machine(driver, "beta", "alpha"),
    "gamma.yaml.off": machine(driver, "gamma", "alpha"),
  };
}
