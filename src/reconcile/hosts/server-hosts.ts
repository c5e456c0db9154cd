// Among several servers, each is also a host, for the guests in its own folder.
import type { Host } from "../tables.ts";

/** From the identity of the server's data folder. */
export function hostNameOfServer(identity: string): string {
  return `server-${identity.slice(0, 8)}`;
}

export function isServersHost(host: Host | undefined): boolean {
  return host?.identity !== undefined && host.metadata.name === hostNameOfServer(host.identity);
}
