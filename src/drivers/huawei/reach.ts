// Connects to a guest's port from the host that serves the cluster.
import { once } from "node:events";
import net from "node:net";
import { addressesOf } from "./server-record.ts";
import type { Found } from "./servers.ts";

/** Without a route to the VPC, a private address would lead to some computer on this host's own network. */
export async function connectTo(
  { server, record }: Found,
  routed: boolean,
  port: number,
  timeoutMs: number,
): Promise<net.Socket> {
  const addresses = addressesOf(server, record);
  const host = routed ? addresses[0]?.ip : addresses.find(({ publicIp }) => publicIp)?.publicIp;
  if (!host)
    throw new Error("the guest is out of reach: it has no interface with publicIp, and its Cluster is not routed");
  const socket = net.connect({ host, port, allowHalfOpen: true });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(timeoutMs) });
    return socket;
  } catch (cause) {
    socket.destroy();
    throw new Error(`port ${port} of ${host} takes no connection; does the Cluster's ingress let this host in?`, {
      cause,
    });
  }
}
