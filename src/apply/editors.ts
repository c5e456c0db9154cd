// What an editor may not do, even in its own namespaces: each is a way to a Secret, a host or other namespaces.
import { referrersOf } from "../reconcile/indexes.ts";
import { planOf } from "../reconcile/networks/address-plan.ts";
import { describeRef, idOf, keyOf, type Manifest, type ObjectRef, refOf } from "../resources/object.ts";
import { Intents } from "../resources/records.ts";
import { referencesOf } from "../resources/references.ts";
import { kindOf, Network, NetworkInterface, Secret } from "../resources/registry.ts";
import type { View } from "../store/view.ts";

interface AddressWish {
  network: string;
  ip?: string;
  mac?: string;
}

interface WithInterfaces extends Partial<AddressWish> {
  template?: { spec: WithInterfaces };
  networkInterfaces?: Array<{ ephemeral?: AddressWish }>;
}

/** Whoever can change such an object, or get into its guest, can read the Secret. */
export function takesSecret(object: Manifest<object>): boolean {
  return referencesOf(object).some(({ kind }) => kind === Secret.kind);
}

/** A key, disk or network that such a machine uses is a way into it too. */
function secretTakerAbove(view: View, ref: ObjectRef): ObjectRef | undefined {
  const owner = view.get(kindOf(ref), keyOf(ref))?.metadata.owner;
  const parent = owner?.type === "parent" && view.get(kindOf(owner), keyOf({ ...ref, name: owner.name }));
  if (parent && takesSecret(parent)) return refOf(parent);
  for (const user of referrersOf(view, kindOf(ref), [idOf(ref)])) {
    if (takesSecret(user)) return refOf(user);
    const taker = user.kind === NetworkInterface.kind && secretTakerAbove(view, refOf(user));
    if (taker) return taker;
  }
  return undefined;
}

function addressWishesIn(spec: WithInterfaces = {}): AddressWish[] {
  if (spec.template) return addressWishesIn(spec.template.spec);
  if (spec.network) return [spec as AddressWish];
  return spec.networkInterfaces?.flatMap(({ ephemeral }) => ephemeral ?? []) ?? [];
}

/** On a LAN, an address outside `allocate` may be anybody's. What an admin has granted may stay. */
function claimOnLan(view: View, { metadata, spec }: Manifest, before: Manifest | undefined): string | undefined {
  const granted = addressWishesIn(before?.spec);
  for (const { network: name, ip, mac } of addressWishesIn(spec)) {
    const network = view.get(Network, keyOf({ ...metadata, name }));
    if (!network?.spec.bridge || granted.some((old) => old.network === name && old.ip === ip && old.mac === mac))
      continue;
    if (mac || (ip && !planOf(network).allocates(ip)))
      return `asks for a MAC, or an address outside allocate, on the LAN of Network ${name}`;
  }
  return undefined;
}

function reasonAgainst(view: View, ref: ObjectRef, manifest: Manifest | undefined): string | undefined {
  const kind = kindOf(ref);
  if (!kind.namespaced) return "is shared by all namespaces";
  if (kind === Secret) return "holds secrets";
  const before: Manifest | undefined = view.get(kind, keyOf(ref));
  const versions = [before, manifest].filter((version) => version !== undefined);
  if (versions.some(takesSecret)) return "takes values from a Secret";
  if (kind === Network && versions.some(({ spec }) => spec.bridge)) return "joins a bridge of its hosts";
  const taker = secretTakerAbove(view, ref);
  if (taker) return `is used by ${describeRef(taker)}, which takes values from a Secret`;
  return manifest && claimOnLan(view, manifest, before);
}

/** Why an editor may not declare the manifest, or without one delete the object. */
export function beyondEditor(view: View, ref: ObjectRef, manifest?: Manifest): string | undefined {
  const reason = reasonAgainst(view, ref, manifest);
  return reason && `${reason}, so only an admin may write it`;
}

/** Whether a Source declares the object or one of its ancestors. To override that is to skip the review of a commit. */
export function isFromSource(view: View, ref: ObjectRef): boolean {
  const owner = (view.get(kindOf(ref), keyOf(ref))?.metadata ?? view.get(Intents, idOf(ref)))?.owner;
  if (owner?.type !== "parent") return owner?.type === "source";
  return isFromSource(view, { kind: owner.kind, namespace: ref.namespace, name: owner.name });
}
