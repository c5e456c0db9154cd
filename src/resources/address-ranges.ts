// IPv4 addresses as numbers, and ranges of them.
import ipaddr from "ipaddr.js";

/** Both ends belong to it. */
export interface AddressRange {
  first: number;
  last: number;
}

export function addressNumber(address: string): number {
  return Buffer.from(ipaddr.IPv4.parse(address).octets).readUInt32BE();
}

export function addressText(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 0xff).join(".");
}

/** Reads `10.1.0.16/28`, `10.1.0.10-10.1.0.50` or one address. Undefined if the text is none of them. */
export function parseRange(text: string): AddressRange | undefined {
  if (ipaddr.IPv4.isValidCIDRFourPartDecimal(text)) {
    const [address, prefixLength] = ipaddr.IPv4.parseCIDR(text);
    const [first, size] = [addressNumber(address.toString()), 2 ** (32 - prefixLength)];
    return first % size === 0 ? { first, last: first + size - 1 } : undefined;
  }
  const ends = text.split("-").map((end) => end.trim());
  if (ends.length > 2 || !ends.every((end) => ipaddr.IPv4.isValidFourPartDecimal(end))) return undefined;
  const [first = 0, last = first] = ends.map(addressNumber);
  return first <= last ? { first, last } : undefined;
}

export function holds({ first, last }: AddressRange, address: number): boolean {
  return first <= address && address <= last;
}

/** Whether the one range holds all of the other. False if either text is no range. */
export function spans(outer: string, inner: string): boolean {
  const [whole, part] = [parseRange(outer), parseRange(inner)];
  return !!whole && !!part && holds(whole, part.first) && holds(whole, part.last);
}
