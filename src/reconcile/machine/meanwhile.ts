// A slot that comes to name something missing, as after a typo, keeps its device until that exists.
import type { Kind } from "../../resources/kind.ts";
import { keyOf } from "../../resources/object.ts";
import { Network, Volume } from "../../resources/registry.ts";
import type { View } from "../../store/view.ts";
import { isDeleting } from "../controller.ts";
import { planOf } from "../networks/address-plan.ts";
import type { StoredMachine } from "../tables.ts";
import { type Attachment, isChildOf, type Slot } from "./claims.ts";

/** Only what letting go cannot mend: two machines that swap a volume or an address must each let go first. */
function obstacleTo(view: View, kind: Kind, { ephemeral, standalone }: Slot, namespace?: string): string | undefined {
  if (standalone !== undefined)
    return view.get(kind, keyOf({ namespace, name: standalone }))
      ? undefined
      : `${kind.kind} ${standalone} does not exist`;
  if (kind === Volume) return undefined;
  const { network: name, ip } = ephemeral as { network: string; ip?: string };
  const network = view.get(Network, keyOf({ namespace, name }));
  if (!network) return `Network ${name} does not exist`;
  return ip && !planOf(network).permits(ip) ? `${ip} is not an address that Network ${name} gives out` : undefined;
}

/** The slot to fill for now. If that is the former one, the reason is added to `waits`. */
export function slotMeanwhile(view: View, machine: StoredMachine, kind: Kind, slot: Slot, waits: string[]): Slot {
  const { wanted } = machine.internal ?? {};
  if (wanted?.order !== "keep") return slot;
  const { namespace } = machine.metadata;
  const obstacle = obstacleTo(view, kind, slot, namespace);
  if (!obstacle) return slot;
  const { device } = slot;
  const plugged = (kind === Volume ? wanted.config.disks : wanted.config.nics).find((each) => each.device === device);
  const former: Attachment | undefined = plugged && view.get(kind, keyOf({ namespace, name: plugged.name }));
  if (!former || isDeleting(former)) return slot;
  const { volumes, networkInterfaces } = machine.spec;
  const standalones =
    kind === Volume ? volumes?.map((each) => each.volume) : networkInterfaces?.map((each) => each.networkInterface);
  // Another slot has taken it over, and nothing is plugged in twice.
  if (standalones?.includes(former.metadata.name)) return slot;
  waits.push(`${obstacle}, so ${device} stays as it is`);
  return isChildOf(machine, former) ? { device, ephemeral: former.spec } : { device, standalone: former.metadata.name };
}
