// Gives each private Network its VXLAN number, and says when some of its guests cannot reach the others.
import { no, withReady, withStatus, yes } from "../../resources/conditions.ts";
import { QEMU_DRIVER } from "../../resources/kinds/machine-pool.ts";
import { keyOf } from "../../resources/object.ts";
import { Network } from "../../resources/registry.ts";
import { sameJson } from "../../resources/same-json.ts";
import { recordEvent, warning } from "../../store/events.ts";
import { type Amounts, defineTally } from "../../store/view.ts";
import { type Controller, isDeleting, ownKeyIfRedeclared, watch } from "../controller.ts";
import { activePlacement, Hosts, Machines, type StoredMachine } from "../tables.ts";
import { byVni, describeIsolation, networkingOf, vniOf } from "./overlay.ts";

type Presence = ReadonlyArray<readonly [network: string, hosts: Amounts]>;
const NOWHERE: Presence = [];

function presenceOf(machine: StoredMachine | undefined): Presence {
  const wanted = machine?.status.driver === QEMU_DRIVER ? machine.internal?.wanted : undefined;
  const host = wanted && activePlacement(machine as StoredMachine)?.host;
  if (!host || wanted.order !== "keep") return NOWHERE;
  const { namespace } = (machine as StoredMachine).metadata;
  return wanted.config.nics
    .filter(({ vni }) => vni)
    .map((nic) => [keyOf({ namespace, name: nic.network }), { [host]: 1 }]);
}

const guestsByHost = defineTally(Machines, presenceOf);

export const networkController: Controller = {
  name: Network.plural,
  watches: [
    watch(Network, ownKeyIfRedeclared),
    watch(Machines, ({ before, after }) => {
      const old = presenceOf(before);
      const present = presenceOf(after);
      return old === present || sameJson(old, present) ? undefined : [...old, ...present].map(([key]) => key);
    }),
    watch(Hosts, ({ before, after }, view) =>
      sameJson(networkingOf(before), networkingOf(after)) ? undefined : view.keys(byVni, ""),
    ),
  ],
  reconcile(draft, key, { clock }) {
    const network = draft.get(Network, key);
    if (!network || isDeleting(network)) return;
    const vni = vniOf(draft, network);
    const hosts = Object.keys(draft.sum(guestsByHost, key)).sort();
    const isolated = hosts.length > 1 ? hosts.filter((host) => !networkingOf(draft.get(Hosts, host))?.underlay) : [];
    const [first] = isolated;
    const verdict = first
      ? no("Split", `its guests are on ${hosts.length} hosts, and ${describeIsolation(draft, first)}`)
      : yes("Declared");
    if (first && !network.status.isolatedHosts) recordEvent(draft, clock, network, warning("Split", verdict.message));
    draft.put(withReady(withStatus(network, { vni, isolatedHosts: first ? isolated : undefined }), verdict, clock));
  },
};
