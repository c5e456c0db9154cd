// Subnets, ports and public addresses outlive a server. Each is noted before it is made, and ordered removed once its
// Network or NetworkInterface has gone.
import type { ClusterPart } from "../../resources/cluster-link.ts";
import { withStatus } from "../../resources/conditions.ts";
import { keyOf } from "../../resources/object.ts";
import { Network, NetworkInterface } from "../../resources/registry.ts";
import { type Draft, defineIndex, type View } from "../../store/view.ts";
import { type Controller, isRedeclared, watch } from "../controller.ts";
import { machinesByVm } from "../indexes.ts";
import { planOf } from "../networks/address-plan.ts";
import { Leftovers } from "../tables.ts";
import { type Part, Parts } from "./tables.ts";

const objectIdOf = (part: ClusterPart): string =>
  `${(part.sort === "subnet" ? Network : NetworkInterface).kind}/${keyOf(part)}`;

export const partsByCluster = defineIndex(Parts, ({ cluster }) => [cluster]);
export const dueByCluster = defineIndex(Parts, ({ cluster, due }) => (due ? [cluster] : []));
export const subnetsByCluster = defineIndex(Parts, ({ cluster, part, due }) =>
  part.sort === "subnet" && !due ? [cluster] : [],
);
const partsByObject = defineIndex(Parts, ({ part }) => [objectIdOf(part)]);
const partsByVm = defineIndex(Parts, ({ madeFor }) => [madeFor]);

export function notePart(draft: Draft, cluster: string, part: ClusterPart, madeFor: string): void {
  const name = [cluster, part.sort, keyOf(part), part.sort === "subnet" ? part.cidr : part.ip].join(" ");
  const known = draft.get(Parts, name);
  if (!known || known.refused || known.due)
    draft.put<Part>({ kind: "ClusterPart", metadata: { name }, cluster, part, madeFor });
}

/** A subnet stays, since other machines may have come to use it. */
export function giveUpParts(draft: Draft, vmId: string): void {
  for (const row of draft.find(partsByVm, vmId)) if (row.part.sort !== "subnet") draft.put({ ...row, refused: true });
}

export function confirmRelease(draft: Draft, cluster: string, key: string): void {
  const row = draft.get(Parts, key);
  if (!row?.due || row.cluster !== cluster) return;
  draft.delete(row);
  const nic = row.part.sort === "address" ? draft.get(NetworkInterface, keyOf(row.part)) : undefined;
  if (nic && !nic.spec.publicIp && !nic.status.publicNetwork) draft.put(withStatus(nic, { publicIp: undefined }));
}

function isDue(view: View, { part, refused, madeFor }: Part): boolean {
  // Until the host has confirmed that a refused vm is gone, it may still be making the part.
  if (refused) return view.count(machinesByVm, madeFor) === 0;
  if (part.sort === "subnet") {
    const network = view.get(Network, keyOf(part));
    return !network || planOf(network).subnetOf(part.cidr.split("/")[0] as string) !== part.cidr;
  }
  const nic = view.get(NetworkInterface, keyOf(part));
  return !nic || (nic.status.ip ?? part.ip) !== part.ip || (part.sort === "address" && !nic.spec.publicIp);
}

export const partController: Controller = {
  name: "cluster-part",
  watches: [
    watch(Parts, ({ key, after }) => after && [key]),
    ...[Network, NetworkInterface].map((kind) =>
      watch(kind, (change, view) =>
        view.size(Parts) > 0 && isRedeclared(change)
          ? view.keys(partsByObject, `${change.kind}/${change.key}`)
          : undefined,
      ),
    ),
    watch(Leftovers, ({ before, after }, view) =>
      before && !after && view.size(Parts) > 0 ? view.keys(partsByVm, before.removal.tags.id) : undefined,
    ),
  ],
  reconcile(draft, key) {
    const row = draft.get(Parts, key);
    if (row && !row.due && isDue(draft, row)) draft.put({ ...row, due: true });
  },
};
