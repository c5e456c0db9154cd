// Who has an address on a public Network. Such a Network serves all namespaces, so it goes by its whole key.
import type { Resource } from "../../resources/object.ts";
import { NetworkInterface, PublicIP } from "../../resources/registry.ts";
import { defineIndex, type Index, type View } from "../../store/view.ts";

export interface PublicAddress {
  publicIp?: string;
  publicNetwork?: string;
}

export type PublicHolder = Resource<object, PublicAddress>;

/** `default/internet` and `default/internet 203.0.113.7`, as for the other addresses of a Network. */
function termsOf({ status: { publicNetwork, publicIp } }: PublicHolder): string[] {
  return publicNetwork ? [publicNetwork, `${publicNetwork} ${publicIp}`] : [];
}

export const publicInterfaces = defineIndex(NetworkInterface, termsOf, ({ status }) => status.publicIp);
export const publicIps = defineIndex(PublicIP, termsOf, ({ status }) => status.publicIp);

export function* publicHoldersOf(view: View, term: string): Iterable<PublicHolder> {
  for (const index of [publicIps, publicInterfaces]) yield* view.find(index as Index<PublicHolder>, term);
}
