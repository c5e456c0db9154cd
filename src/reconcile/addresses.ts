// Gives each interface an address of its own on its network.

import { addressText } from "../resources/address-ranges.ts";
import { no, withReady, withStatus, yes } from "../resources/conditions.ts";
import { specOf } from "../resources/kind.ts";
import { idOf, keyOf, refOf } from "../resources/object.ts";
import { Machine, Network, NetworkInterface } from "../resources/registry.ts";
import { type Draft, defineIndex, type View } from "../store/view.ts";
import { isKeptByCloud } from "./cloud/reserved.ts";
import { BATCH_SIZE, type Context, type Controller, isDeleting, isRedeclared, watch } from "./controller.ts";
import { mayUse } from "./finalizers.ts";
import { recoveryVerdict, watchHold } from "./hosts/recovery.ts";
import { straysByHeir } from "./indexes.ts";
import { type AddressPlan, planOf } from "./networks/address-plan.ts";
import { publicHoldersOf } from "./networks/public-holders.ts";
import { type StoredInterface, Strays } from "./tables.ts";

/** As a hint: a search has failed, and there is no other until the controller, which each waiting interface wakes, runs. */
const EXHAUSTED = -1;

/** Terms for a network and each address given: `default/lan`, `default/lan 10.1.0.2`. */
function termsFor(namespace: string | undefined, network: string, addresses: Array<string | undefined>): string[] {
  // The NIC of a public address names its Network by the whole key.
  const key = network.includes("/") ? network : keyOf({ namespace, name: network });
  return addresses.flatMap((address) => (address ? [`${key} ${address}`] : []));
}

function networkKeyOf({ metadata, spec }: StoredInterface): string {
  return keyOf({ namespace: metadata.namespace, name: spec.network });
}

const holders = defineIndex(
  NetworkInterface,
  (nic) =>
    nic.status.ip
      ? [networkKeyOf(nic), ...termsFor(nic.metadata.namespace, nic.spec.network, [nic.status.ip, nic.status.mac])]
      : [],
  ({ status }) => status.ip,
);
const strayHolders = defineIndex(Strays, ({ nic }) =>
  nic ? termsFor(nic.namespace, nic.network, [nic.ip, nic.mac]) : [],
);
const unaddressed = defineIndex(
  NetworkInterface,
  (nic) => (nic.status.ip ? [] : [networkKeyOf(nic)]),
  ({ status }) => status.ip,
);

/** An address that someone asks for is never handed to another, even if that one is looked at first. */
const askers = defineIndex(
  NetworkInterface,
  ({ metadata, spec }) => termsFor(metadata.namespace, spec.network, [spec.ip]),
  ({ spec }) => spec,
);
const inlineAskers = defineIndex(
  Machine,
  (machine) =>
    specOf(Machine, machine).networkInterfaces.flatMap(({ ephemeral }) =>
      ephemeral ? termsFor(machine.metadata.namespace, ephemeral.network, [ephemeral.ip]) : [],
    ),
  ({ spec }) => spec,
);

export function holderOf(view: View, term: string): string | undefined {
  for (const key of view.keys(holders, term)) return `NetworkInterface ${key.slice(key.indexOf("/") + 1)}`;
  for (const _ of publicHoldersOf(view, term)) return "a public address";
  return view.count(strayHolders, term) > 0 ? "a vm that no machine has taken over" : undefined;
}

/** Goes on from the last address given, so that filling a network takes linear time and freed addresses get a rest. */
export function freeAddress(view: View, networkKey: string, plan: AddressPlan, { hints }: Context): string | undefined {
  const start = hints.get(networkKey) ?? 0;
  if (start === EXHAUSTED) return undefined;
  for (let step = 0; step < plan.size; step++) {
    const place = (start + step) % plan.size;
    const address = plan.at(place);
    if (address === undefined) continue;
    const ip = addressText(address);
    const term = `${networkKey} ${ip}`;
    if (holderOf(view, term) || view.count(askers, term) + view.count(inlineAskers, term) > 0) continue;
    if (holderOf(view, `${networkKey} ${plan.macFor(ip)}`) || isKeptByCloud(view, plan.subnetOf(ip), ip)) continue;
    hints.set(networkKey, place + 1);
    return ip;
  }
  hints.set(networkKey, EXHAUSTED);
  return undefined;
}

/** The interface with an address, or saying why it has none. The caller stores it. */
export function withAddress(draft: Draft, nic: StoredInterface, context: Context): StoredInterface {
  const wait = (reason: string, message: string): StoredInterface => withReady(nic, no(reason, message), context.clock);
  if (nic.status.ip) return withReady(nic, yes("Allocated"), context.clock);
  const spec = specOf(NetworkInterface, nic);
  const networkKey = networkKeyOf(nic);
  const network = draft.get(Network, networkKey);
  if (!network) return wait("WaitingForNetwork", `Network ${spec.network} does not exist`);
  if (!mayUse(nic, network)) return wait("WaitingForNetwork", `Network ${spec.network} is being deleted`);
  const plan = planOf(network);
  if (spec.ip && !plan.permits(spec.ip)) {
    return wait(
      "AddressOutOfRange",
      `${spec.ip} is not an address that Network ${spec.network} (${network.spec.cidr ?? "without a range"}) gives out`,
    );
  }
  const [stray] = draft.find(straysByHeir, idOf(refOf(nic)));
  // A vm that is off may still name an address that has since gone to another, so one that runs comes first.
  const unsure = stray?.off && recoveryVerdict(draft);
  if (unsure) return withReady(nic, unsure, context.clock);
  if (stray) draft.delete(stray);
  if (stray?.nic && !stray.off)
    for (const rival of draft.find(strayHolders, `${networkKey} ${stray.nic.ip}`)) if (rival.off) draft.delete(rival);
  const inherited = stray?.nic?.network === spec.network && plan.permits(stray.nic.ip) ? stray.nic : undefined;
  const held = !inherited && recoveryVerdict(draft);
  if (held) return withReady(nic, held, context.clock);
  const ip = spec.ip ?? inherited?.ip ?? freeAddress(draft, networkKey, plan, context);
  if (!ip && plan.size === 0)
    return wait(
      "AddressNeeded",
      `Network ${spec.network} has no ranges to allocate from, so the interface needs an ip`,
    );
  if (!ip) return wait("NetworkExhausted", `Network ${spec.network} (${plan.cidr}) has no free address`);
  const mac = spec.mac ?? inherited?.mac ?? plan.macFor(ip);
  for (const address of [ip, mac]) {
    const holder = holderOf(draft, `${networkKey} ${address}`);
    if (holder) return wait("AddressInUse", `${address} is held by ${holder}`);
  }
  return withReady(withStatus(nic, { ip, mac }), yes("Allocated"), context.clock);
}

/** Its key is a network's, and it serves the interfaces that wait there. */
export const addressController: Controller = {
  name: "addresses",
  watches: [
    watchHold(Network),
    watch(Network, (change) => (isRedeclared(change) ? [change.key] : undefined)),
    watch(NetworkInterface, ({ before, after }) => {
      const arrivedOrLeft = before ? !after && before : !after?.status.ip && after;
      return arrivedOrLeft ? [networkKeyOf(arrivedOrLeft)] : undefined;
    }),
    watch(Machine, ({ before, after }) =>
      before && before.spec !== after?.spec
        ? inlineAskers.terms(before).map((term) => term.slice(0, term.indexOf(" ")))
        : undefined,
    ),
    watch(
      Strays,
      ({ before }) => before?.nic && [keyOf({ namespace: before.nic.namespace, name: before.nic.network })],
    ),
  ],
  reconcile(draft, networkKey, context) {
    const { revision } = draft;
    if (context.hints.get(networkKey) === EXHAUSTED) context.hints.delete(networkKey);
    for (const key of draft.keys(unaddressed, networkKey)) {
      const nic = draft.get(NetworkInterface, key) as StoredInterface;
      if (!isDeleting(nic)) draft.put(withAddress(draft, nic, context));
      if (draft.revision - revision >= BATCH_SIZE) return "again";
    }
  },
};
