// Brings back an owner's version: after a forced write, if that is wanted and safe, and once a predecessor has gone.
import { backoffMs, type Drift } from "../resources/drift.ts";
import { ephemeralName } from "../resources/kinds/machine.ts";
import { describeOwner, idOf, keyOf, type Manifest, parseId, type Resource, refOf } from "../resources/object.ts";
import { type Intent, Intents } from "../resources/records.ts";
import { KINDS, Machine, Source, Volume } from "../resources/registry.ts";
import { Suspensions } from "../resources/suspension.ts";
import { type Draft, defineIndex, type View } from "../store/view.ts";
import { type Context, type Controller, isDeleting, isRedeclared, watch } from "./controller.ts";
import { obstacleTo } from "./drift/obstacles.ts";
import { policyFor } from "./drift/policy.ts";
import { openDriftOf, REPORTED, restate, type Standing, suspended } from "./drift/record.ts";
import { objectAt } from "./drift/suspensions.ts";
import { canRevive } from "./finalizers.ts";
import { putNew } from "./hosts/home.ts";
import { newObject, redeclared, revived, sameLabels, sameMeaning } from "./lifecycle.ts";
import { intentsByOwner } from "./release.ts";
import { claimForRollback } from "./trash/rollback.ts";

/** Terraform writes nothing if its configuration was changed to match, so its drift cannot wait for a write for ever. */
const TERRAFORM_DRIFT_KEPT_MS = 7 * 24 * 60 * 60 * 1000;

const intentsByCause = defineIndex(Intents, ({ cause }) => [cause]);

/** A machine may since have come to declare the size that its volume was forced to. */
function declaredBy(view: View, { owner, manifest }: Intent): Manifest {
  if (owner.type !== "parent" || manifest.kind !== Volume.kind) return manifest;
  const { name, namespace } = manifest.metadata;
  const slots = view.get(Machine, keyOf({ namespace, name: owner.name }))?.spec.volumes;
  return {
    ...manifest,
    spec: slots?.find((slot) => ephemeralName(owner.name, slot.name) === name)?.ephemeral ?? manifest.spec,
  };
}

/** Why the owner's version need be kept no longer, if so. A parent writes its children without telling. */
function settlement(object: Resource | undefined, { owner, manifest, child }: Intent): Standing | undefined {
  if (object && !isDeleting(object) && sameMeaning(object, manifest) && sameLabels(object, manifest))
    return { state: "Resolved", note: "it is again as declared" };
  if (!child) return undefined;
  if (object?.metadata.uid !== child.uid)
    return { state: "Resolved", note: `it is gone; ${describeOwner(owner)} makes another if it needs one` };
  return object.metadata.generation === child.generation
    ? undefined
    : { state: "Resolved", note: `${describeOwner(owner)} has declared it anew` };
}

type Delay = Standing & { untilMs?: number };

function reasonToWait(view: View, object: Resource | undefined, intent: Intent, drift: Drift): Delay | undefined {
  const { owner } = intent;
  const { mode, suspension } = policyFor(view, drift.object, owner);
  const untilMs = owner.type === "terraform" ? Date.parse(drift.since) + TERRAFORM_DRIFT_KEPT_MS : undefined;
  if (mode === "Suspended") return { ...suspended(suspension), untilMs };
  if (untilMs)
    return { state: "Reported", note: `left as it is; apply ${describeOwner(owner)} again to undo it`, untilMs };
  if (mode === "Report") return REPORTED;
  if (object && isDeleting(object) && !canRevive(view, object))
    return { state: "Healing", note: "it is made anew once it is gone" };
  const obstacle = object && obstacleTo(view, object, intent);
  return obstacle ? { state: "Blocked", note: `${obstacle}; declare it as it is now, or undo it by hand` } : undefined;
}

function heal(draft: Draft, kept: Intent, drift: Drift, context: Context): { againInMs: number } | undefined {
  const { clock } = context;
  const intent = { ...kept, manifest: declaredBy(draft, kept) };
  const { manifest, owner } = intent;
  const object = objectAt(draft, drift.object);
  const end = (standing: Standing): undefined => {
    draft.delete(kept);
    restate(draft, clock, drift, standing);
  };
  const settled = settlement(object, intent);
  if (settled) return end(settled);

  const delay = reasonToWait(draft, object, intent, drift);
  if (delay) {
    const { untilMs, ...standing } = delay;
    if (untilMs && untilMs <= clock.now())
      return end({ state: "Resolved", note: "it is no longer tracked, since Terraform has not written it for 7 days" });
    restate(draft, clock, drift, standing);
    return untilMs ? { againInMs: untilMs - clock.now() } : undefined;
  }
  const waitMs = backoffMs(drift.heals);
  const againInMs = waitMs && Date.parse(drift.endedAt as string) + waitMs - clock.now();
  if (againInMs > 0) {
    const note = `it has been healed ${drift.heals} times in a row, so drover backs off; stop the other writer`;
    restate(draft, clock, drift, { state: "BackingOff", note });
    return { againInMs };
  }
  if (object) draft.put(redeclared(revived(object), manifest, owner));
  else putNew(draft, newObject(manifest, owner, context));
  const hadDisks = manifest.kind === Machine.kind || manifest.kind === Volume.kind;
  const remade = `drover made it anew${hadDisks ? ", without its data; drover restore lists what is in the trash" : ""}`;
  return end({ state: "Healed", note: object ? "drover undid the forced write" : remade });
}

export const intentController: Controller = {
  name: "intent",
  watches: [
    watch(Intents, ({ key }) => [key]),
    watch(Source, (change, view) => (isRedeclared(change) ? view.keys(intentsByCause, "forced") : undefined)),
    watch(Suspensions, (_, view) => view.keys(intentsByCause, "forced")),
    ...KINDS.map((kind) =>
      watch(kind, (change, view) => {
        const { before, after } = change;
        if (!before || (!isRedeclared(change) && before.metadata.labels === after?.metadata.labels)) return undefined;
        if (view.size(Intents) === 0) return undefined;
        return [idOf(refOf(before)), ...view.keys(intentsByOwner, before.metadata.uid)];
      }),
    ),
  ],
  reconcile(draft, id, context) {
    const intent = draft.get(Intents, id);
    const ref = parseId(id);
    const drift = openDriftOf(draft, "object", ref);
    if (intent?.cause === "forced") return drift ? heal(draft, intent, drift, context) : void draft.delete(intent);
    if (drift)
      restate(draft, context.clock, drift, { state: "Resolved", note: "its owner has written it since, or let it go" });
    if (!intent || objectAt(draft, ref)) return;
    putNew(draft, newObject(intent.manifest, intent.owner, context));
    if (intent.restoreSince) claimForRollback(draft, intent.manifest, intent.restoreSince, context);
    draft.delete(intent);
  },
};
