import ipaddr from "ipaddr.js";

/** Such as `loopback` or `unspecified`. Undefined for any name but localhost, since a name may resolve to anything. */
export function rangeOf(host: string): string | undefined {
  return host === "localhost" ? "loopback" : ipaddr.isValid(host) ? ipaddr.process(host).range() : undefined;
}

export function isOnLoopback({ hostname }: URL): boolean {
  return rangeOf(hostname.replace(/^\[|\]$/g, "")) === "loopback";
}
