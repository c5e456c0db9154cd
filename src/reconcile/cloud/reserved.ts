// A cloud keeps the last addresses of each subnet for itself, and an interface gets its address before it has a pool.
import { type AddressRange, addressNumber, parseRange, spans } from "../../resources/address-ranges.ts";
import type { View } from "../../store/view.ts";
import { Clusters } from "./tables.ts";

const KEPT = 4;

/** Whether the address is one that some cluster could not give, if its subnet were made there. */
export function isKeptByCloud(view: View, subnet: string, ip: string): boolean {
  if (view.size(Clusters) === 0 || addressNumber(ip) + KEPT <= (parseRange(subnet) as AddressRange).last) return false;
  return [...view.all(Clusters)].some(({ spec }) => spans(spec.cidr, subnet));
}
