// A NetworkInterface is a port, and perhaps a public address. Both outlive a server, until the cluster releases them.

import type { CloudInterface, CloudNetwork } from "../../resources/cluster-link.ts";
import { keyOf } from "../../resources/object.ts";
import type { NicSpec } from "../../resources/vm.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Eip, Item } from "./model.ts";
import { Pass, removeAll } from "./pass.ts";
import type { Segment } from "./segments.ts";
import type { Site } from "./site.ts";

export function interfaceRole(nic: CloudInterface): string {
  return `nic-${digestOf(keyOf(nic), nic.ip)}`;
}

export function networkOf(namespace: string, { network, cidr, dns }: NicSpec): CloudNetwork {
  return { namespace, name: network, cidr, dns };
}

function bind(site: Site, eip: Eip, portId: string | undefined): Promise<unknown> {
  const change = { route: "PUT /v1/{p}/publicips/{id}", ids: [eip.id], body: { publicip: { port_id: portId } } };
  const isBound = (each?: Eip): boolean => !!each && (each.port_id || undefined) === portId;
  return site.collection("eip").change(eip.id, change, isBound, "binding a public address");
}

export function ensurePort(site: Site, namespace: string, nic: NicSpec, { subnet, group }: Segment): Promise<Item> {
  const pass = new Pass(site);
  const ports = site.collection("port");
  const role = interfaceRole({ namespace, ...nic });
  const [what, path] = [`the interface ${nic.name}`, nic.device];
  const fixed_ips = [{ ip_address: nic.ip }];
  return pass.ensure(ports, {
    what,
    path,
    matches: pass.hasRole(role),
    create: () =>
      ports.create({ name: site.nameFor(role), network_id: subnet.id, fixed_ips, security_groups: [group.id] }),
  });
}

/** Undefined if the interface asks for none. */
export async function ensureAddress(site: Site, namespace: string, nic: NicSpec): Promise<Eip | undefined> {
  if (!nic.publicIp) return undefined;
  site.collection("eip").outdate();
  return new Pass(site).address(interfaceRole({ namespace, ...nic }), `the address of ${nic.name}`, nic.device);
}

export async function ensureBound(site: Site, eip: Eip, port: Item): Promise<void> {
  if (eip.port_id && eip.port_id !== port.id) await bind(site, eip, undefined);
  if (eip.port_id !== port.id) await bind(site, eip, port.id);
}

export async function removeAddresses(site: Site, matches: (eip: Eip) => boolean): Promise<void> {
  const eips = site.collection("eip");
  // Making or deleting a server changes what they are bound to.
  if ((await eips.seen()).some(matches)) eips.outdate();
  await removeAll(eips, matches, async (eip) => eip.port_id && bind(site, eip, undefined));
}
