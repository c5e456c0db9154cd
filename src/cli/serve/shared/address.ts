import { networkInterfaces } from "node:os";
import { isOnLoopback, rangeOf } from "../../../runtime/host-range.ts";

/** Where other servers and agents are told to reach a server that listens on `host`, and serves at `url` locally. */
export function advertisedUrl(given: string | undefined, host: string, url: string): string {
  const own = new URL(url);
  if (given === undefined) {
    const addresses = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
    const outer = addresses.find(({ internal, family }) => !internal && family === "IPv4");
    if (rangeOf(host) === "unspecified" && outer) own.hostname = outer.address;
    return own.origin;
  }
  const told = URL.canParse(given) ? new URL(given) : undefined;
  if (told?.protocol !== own.protocol || told.href !== `${told.origin}/`)
    throw new Error(`--advertise must be ${own.protocol}//HOST:PORT, as this server is reached from the others`);
  if (told.protocol === "http:" && !isOnLoopback(told))
    throw new Error("--advertise needs --tls, unless it is on loopback");
  return told.origin;
}
