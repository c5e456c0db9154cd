// Public addresses on hosts. Each is one more NIC of the guest, on a LAN that a Network with `public` lends to all.
import { no, withCondition, withReady, withStatus, yes } from "../../resources/conditions.ts";
import type { ResourceOf } from "../../resources/kind.ts";
import { conditionOf, idOf, keyOf } from "../../resources/object.ts";
import { Network, NetworkInterface, PublicIP } from "../../resources/registry.ts";
import type { NicSpec } from "../../resources/vm.ts";
import { recordEvent, warning } from "../../store/events.ts";
import { type Change, type Draft, defineIndex, type View } from "../../store/view.ts";
import { freeAddress, holderOf } from "../addresses.ts";
import {
  type Context,
  type Controller,
  isDeleting,
  isRedeclared,
  ownKeyIfRedeclared,
  type Watch,
  watch,
} from "../controller.ts";
import { recoveryVerdict, watchHold } from "../hosts/recovery.ts";
import { straysByHeir } from "../indexes.ts";
import { type StoredInterface, Strays } from "../tables.ts";
import { planOf } from "./address-plan.ts";
import { type PublicAddress, type PublicHolder, publicInterfaces, publicIps } from "./public-holders.ts";

type StoredNetwork = ResourceOf<typeof Network>;

const PUBLIC_ADDRESS = "PublicAddress";
const ALL = "";
const NONE: PublicAddress = { publicIp: undefined, publicNetwork: undefined };

const publicNetworks = defineIndex(
  Network,
  ({ spec }) => (spec.public ? [ALL] : []),
  ({ spec }) => spec,
);
const waitingIps = defineIndex(PublicIP, ({ status }) => (status.publicIp ? [] : [ALL]));
const waitingInterfaces = defineIndex(
  NetworkInterface,
  (nic) => (conditionOf(nic, PUBLIC_ADDRESS) ? [ALL] : []),
  ({ status }) => status.conditions,
);

/** Those of the namespace come first. */
function networksFor(view: View, { metadata: { namespace } }: PublicHolder): StoredNetwork[] {
  const rank = ({ metadata }: StoredNetwork): string =>
    (metadata.namespace === namespace ? "0" : "1") + keyOf(metadata);
  const usable = view.find(publicNetworks, ALL).filter((network) => !isDeleting(network));
  return usable.sort((one, other) => (rank(one) < rank(other) ? -1 : 1));
}

/** What hosts call the NIC, so that a server that has lost its store can give the address back. */
function nicNameOf({ kind, metadata }: Pick<PublicHolder, "kind"> & { metadata: { name: string } }): string {
  return `${metadata.name}_${kind === PublicIP.kind ? "standalone" : "public"}`;
}

/** A new address, or why there is none. */
function allocate(
  draft: Draft,
  holder: PublicHolder,
  wanted: string | undefined,
  context: Context,
): PublicAddress | string {
  const { namespace } = holder.metadata;
  const [stray] = draft.find(straysByHeir, idOf({ kind: NetworkInterface.kind, namespace, name: nicNameOf(holder) }));
  const networks = networksFor(draft, holder);
  if (networks.length === 0) return "no Network has public: true, so there is no public address to give";
  if (stray) draft.delete(stray);
  const inherited = networks.some(({ metadata }) => keyOf(metadata) === stray?.nic?.network) ? stray?.nic : undefined;
  if (inherited && (wanted ?? inherited.ip) === inherited.ip)
    return { publicIp: inherited.ip, publicNetwork: inherited.network };
  const held = recoveryVerdict(draft);
  if (held) return held.message;
  for (const network of networks) {
    const [publicNetwork, plan] = [keyOf(network.metadata), planOf(network)];
    if (wanted && !(plan.permits(wanted) && plan.allocates(wanted))) continue;
    if (wanted && holderOf(draft, `${publicNetwork} ${wanted}`)) return `${wanted} is in use`;
    const publicIp = wanted ?? freeAddress(draft, publicNetwork, plan, context);
    if (publicIp) return { publicIp, publicNetwork };
    // Whatever frees an address wakes those who wait, and they must then search again.
    context.hints.delete(publicNetwork);
  }
  return wanted ? `no public Network allocates ${wanted}` : "no public Network has a free address";
}

function borrowed(view: View, nic: StoredInterface, name: string): PublicAddress | string {
  const lender = view.get(PublicIP, keyOf({ namespace: nic.metadata.namespace, name }));
  if (!lender) return `PublicIP ${name} does not exist`;
  const { publicIp, publicNetwork } = lender.status;
  if (!publicIp) return `PublicIP ${name} has no address yet`;
  const other = view
    .find(publicInterfaces, `${publicNetwork} ${publicIp}`)
    .find(({ metadata, spec }) => metadata.uid !== nic.metadata.uid && spec.publicIpFrom === name);
  return other ? `PublicIP ${name} is in use by NetworkInterface ${other.metadata.name}` : { publicIp, publicNetwork };
}

function addressFor(draft: Draft, nic: StoredInterface, context: Context): PublicAddress | string {
  if (nic.spec.publicIpFrom) return borrowed(draft, nic, nic.spec.publicIpFrom);
  if (!nic.spec.publicIp) return NONE;
  const { publicIp, publicNetwork } = nic.status;
  const isOwn = publicNetwork && draft.count(publicIps, `${publicNetwork} ${publicIp}`) === 0;
  return isOwn ? { publicIp, publicNetwork } : allocate(draft, nic, undefined, context);
}

export function concernsPublicAddress(nic: StoredInterface): boolean {
  return Boolean(
    nic.spec.publicIp || nic.spec.publicIpFrom || nic.status.publicNetwork || conditionOf(nic, PUBLIC_ADDRESS),
  );
}

/** The interface with the address that it asks for, or a condition that says why not. Its machine runs either way. */
export function withPublicAddress(draft: Draft, nic: StoredInterface, context: Context): StoredInterface {
  const address = addressFor(draft, nic, context);
  if (typeof address !== "string")
    return withCondition(withStatus(nic, address), PUBLIC_ADDRESS, undefined, context.clock);
  if (conditionOf(nic, PUBLIC_ADDRESS)?.message !== address)
    recordEvent(draft, context.clock, nic, warning("NoPublicAddress", address));
  return withCondition(withStatus(nic, NONE), PUBLIC_ADDRESS, no("Waiting", address), context.clock);
}

/** The Network that the interface's public address is from, or is likely to be from. */
export function publicNetworkOf(view: View, nic: StoredInterface): StoredNetwork | undefined {
  const { publicIp, publicIpFrom: name } = nic.spec;
  const lender = name ? view.get(PublicIP, keyOf({ namespace: nic.metadata.namespace, name })) : undefined;
  const key = (lender ?? nic).status.publicNetwork;
  return key ? view.get(Network, key) : publicIp ? networksFor(view, nic)[0] : undefined;
}

/** No attachment's name has an underscore, so the device is never taken. */
export function publicNicOf(nic: StoredInterface, device: string, network: StoredNetwork): NicSpec | undefined {
  const { publicIp: ip } = nic.status;
  const { publicIpFrom: name } = nic.spec;
  if (!ip) return undefined;
  const plan = planOf(network);
  return {
    ...{ device: `${device}_public`, name: nicNameOf(name ? { kind: PublicIP.kind, metadata: { name } } : nic) },
    ...{ mac: plan.macFor(ip), ip, network: keyOf(network.metadata), cidr: plan.cidr },
  };
}

/** Calls `wake` on each change after which somebody who waits may get an address. */
function onOpening(wake: (view: View) => Iterable<string>): Watch[] {
  const frees = ({ before, after }: Change<PublicHolder>): boolean =>
    before?.status.publicNetwork !== undefined && before.status.publicIp !== after?.status.publicIp;
  return [
    watch(Network, (change, view) => (change.after?.spec.public && isRedeclared(change) ? wake(view) : undefined)),
    watch(NetworkInterface, (change, view) => (frees(change) ? wake(view) : undefined)),
    watch(PublicIP, (change, view) =>
      change.before?.status.publicIp !== change.after?.status.publicIp ? wake(view) : undefined,
    ),
    watch(Strays, ({ before }, view) => (before?.nic ? wake(view) : undefined)),
  ];
}

/** For the machine controller. */
export const publicAddressWatches = onOpening((view) =>
  view
    .find(waitingInterfaces, ALL)
    .flatMap(({ metadata: { namespace }, status: { machine } }) =>
      machine ? keyOf({ namespace, name: machine }) : [],
    ),
);

export const publicIpController: Controller = {
  name: PublicIP.plural,
  watches: [
    watch(PublicIP, ownKeyIfRedeclared),
    watchHold(PublicIP),
    ...onOpening((view) => view.keys(waitingIps, ALL)),
  ],
  reconcile(draft, key, context) {
    const object = draft.get(PublicIP, key);
    if (!object || isDeleting(object)) return;
    const address = object.status.publicIp ? {} : allocate(draft, object, object.spec.ip, context);
    if (typeof address === "string") draft.put(withReady(object, no("Waiting", address), context.clock));
    else draft.put(withReady(withStatus(object, address), yes("Allocated"), context.clock));
  },
};
