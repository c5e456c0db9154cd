// What someone else has in the same project, made to look like a cluster's own.

import { manifest } from "../support/manifests.js";
import { BALANCER, basics, cloudWorld, PUBLIC_KEY, server } from "./world.js";

/** One of everything that the driver can make. */
export function everything(clusterSpec) {
  return [
    ...basics({
      loadBalancer: { ...BALANCER, public: true },
      ingress: [{ from: "203.0.113.0/24", port: 22 }],
      ...clusterSpec,
    }),
    manifest("KeyPair", "admin", { publicKey: PUBLIC_KEY }),
    server("web-1", {
      keyPairs: ["admin"],
      volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
      networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan", publicIp: true } }],
    }),
  ];
}

/** A fake in which another drover runs the very same manifests, names and ranges included. */
export async function cloudWithNamesake(settings, clusterSpec = { identity: "theirs" }) {
  const other = await cloudWorld({ cloud: settings, seed: 99 });
  await other.apply(everything(clusterSpec));
  await other.untilReady();
  await other.settle(30_000);
  other.environment.clock.kill();
  return other.cloud;
}
