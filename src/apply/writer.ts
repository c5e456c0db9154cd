// The one write path. Git, the CLI, the API and Terraform all come through here.

import { isDeleting } from "../reconcile/controller.ts";
import { ownedIn, ownerTerm, referrersOf } from "../reconcile/indexes.ts";
import { ApiError } from "../resources/api.ts";
import type { Freeze } from "../resources/freeze.ts";
import { specOf } from "../resources/kind.ts";
import {
  type DeclaredMetadata,
  idOf,
  keyOf,
  type Manifest,
  type ObjectRef,
  type Resource,
  refOf,
} from "../resources/object.ts";
import type { Plan } from "../resources/plan.ts";
import { KINDS, kindOf, Machine, Source } from "../resources/registry.ts";
import { sameJson } from "../resources/same-json.ts";
import { forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { recordDeed } from "../store/audit.ts";
import type { Store } from "../store/store.ts";
import type { Draft, View } from "../store/view.ts";
import { deedOf } from "./deeds.ts";
import { frozen } from "./frozen.ts";
import { type Hold, holdFor } from "./hold.ts";
import { checkNewIdentity, checkPreconditions } from "./identity.ts";
import { perform, performAll } from "./perform.ts";
import { changeOf, effectsOf, planOf } from "./plan.ts";
import { errorFor, type ItemRefusal } from "./refusals.ts";
import { approveReplacements, countMachinesOf } from "./set-effects.ts";
import {
  type Author,
  decideDeclaration,
  decideDeletion,
  decidePrune,
  type Refusal,
  type Step,
  stillHolds,
} from "./steps.ts";

/** How often a write is decided afresh because what it read has changed meanwhile. */
const ATTEMPTS = 5;

export interface Commit {
  /** Name of the Source. */
  source: string;
  revision: string;
  /** The manifests of the files that changed. */
  declare: readonly Manifest[];
  /** What the source used to declare and no longer does. */
  prune: readonly ObjectRef[];
  /** How many objects the whole commit declares. */
  declaredAfter: number;
  approvedDigest?: string;
  /** Holds the commit if it changes anything. */
  freeze?: Freeze;
  /** Further writes that stand or fall with the commit's objects. */
  alongside(draft: Draft, steps?: readonly Step[]): void;
}

export type CommitOutcome =
  | { outcome: "applied"; changed: number }
  | { outcome: "refused"; problems: ItemRefusal[] }
  | { outcome: "held"; hold: Hold };

export interface SingleWrite extends Author {
  dryRun?: boolean;
}

export class Writer {
  readonly #environment: Environment;
  readonly #store: Store;

  constructor(environment: Environment, store: Store) {
    this.#environment = environment;
    this.#store = store;
  }

  /** Never adopts. Repeated with the same uid, it returns what the first call made. */
  async create(manifest: Manifest, author: SingleWrite): Promise<Resource> {
    const { head } = this.#store;
    const ref = refOf(manifest);
    const { uid } = manifest.metadata;
    const existing = head.get(kindOf(ref), keyOf(ref));
    if (existing && existing.metadata.uid === uid && sameJson(existing.metadata.owner, author.owner)) {
      return this.#single({ ref, action: "none" }, author);
    }
    return this.#single(checkNewIdentity(head, ref, uid) ?? decideDeclaration(head, manifest, author), author);
  }

  /** Changes an object that exists. `edit` is given it as it stands, and nothing can come between. */
  async update(ref: ObjectRef, edit: (object: Resource) => Manifest, author: SingleWrite): Promise<Resource> {
    const { head } = this.#store;
    const object = head.get(kindOf(ref), keyOf(ref));
    if (!object) throw errorFor([{ ref, reason: "NotFound", path: [], message: "was not found" }]);
    if (isDeleting(object)) throw errorFor([{ ref, reason: "Conflict", path: [], message: "is being deleted" }]);
    const manifest = edit(object);
    return this.#single(
      checkPreconditions(object, manifest.metadata) ?? decideDeclaration(head, manifest, author),
      author,
    );
  }

  async delete(
    ref: ObjectRef,
    expected: Pick<DeclaredMetadata, "uid" | "resourceVersion">,
    author: SingleWrite,
  ): Promise<Resource> {
    const { head } = this.#store;
    const object = head.get(kindOf(ref), keyOf(ref));
    return this.#single((object && checkPreconditions(object, expected)) ?? decideDeletion(head, ref, author), author);
  }

  /** Creates or updates all of the objects in one switch, or none. Effects are worked out only in a dry run. */
  async apply(manifests: readonly Manifest[], author: SingleWrite): Promise<Plan> {
    return this.#untilItHolds(async () => {
      const { steps, problems } = await this.#decide(manifests, [], author);
      if (problems.length > 0) throw errorFor(problems);
      if (author.dryRun) return planOf(this.#store, steps, manifests.length, this.#environment);
      const plan: Plan = { changes: [], effects: [], unchanged: manifests.length - steps.length };
      await forEachSliced(this.#environment.clock, steps, (step) => plan.changes.push(changeOf(step)));
      return (await this.#switchTo(steps, (draft) => steps.length > 0 && this.#audit(draft, author, steps)))
        ? plan
        : undefined;
    });
  }

  /** Applies a commit whole, refuses it whole, or holds it. Resolves once an applied one is durable. */
  async applyCommit(commit: Commit): Promise<CommitOutcome> {
    return this.#untilItHolds<CommitOutcome>(async () => {
      const source = this.#liveSource(commit.source);
      const { steps, problems, hold } = await this.decideCommit(commit);
      if (problems.length > 0) return { outcome: "refused", problems };
      if (hold && hold.digest !== commit.approvedDigest) return { outcome: "held", hold };
      if (this.#liveSource(commit.source).spec !== source.spec) return undefined;
      const alongside = (draft: Draft): void => {
        if (hold) approveReplacements(draft, steps);
        commit.alongside(draft, steps);
      };
      return (await this.#switchTo(steps, alongside)) ? { outcome: "applied", changed: steps.length } : undefined;
    });
  }

  /** All that is decided about a commit. It writes nothing, so a plan uses it too. */
  async decideCommit(commit: Commit): Promise<{ steps: Step[]; problems: ItemRefusal[]; hold?: Hold }> {
    const author: Author = {
      owner: { type: "source", name: commit.source },
      trusted: specOf(Source, this.#liveSource(commit.source)).trusted,
    };
    const { steps, problems } = await this.#decide(commit.declare, commit.prune, author);
    return { steps, problems, hold: problems.length > 0 ? undefined : await this.#holdFor(commit, steps, author) };
  }

  #audit(draft: Draft, author: Author, steps: readonly Step[]): void {
    recordDeed(draft, this.#environment.clock, "changes", deedOf(author, steps));
  }

  #liveSource(name: string): Resource {
    const source = this.#store.head.get(Source, name);
    if (!source || isDeleting(source)) throw new ApiError("NotFound", `Source ${name} has been deleted`);
    return source;
  }

  async #single(step: Step | Refusal[], author: SingleWrite): Promise<Resource> {
    if (Array.isArray(step)) throw errorFor(step);
    const object = (author.dryRun ? this.#store.fork() : this.#store).write((draft) => {
      const written = perform(draft, step, this.#environment);
      if (step.action !== "none") this.#audit(draft, author, [step]);
      return written;
    });
    await this.#store.flushed();
    return object as Resource;
  }

  /** The steps that change something. Uids and versions in the manifests are ignored: they come from an export. */
  async #decide(
    declare: readonly Manifest[],
    prune: readonly ObjectRef[],
    author: Author,
  ): Promise<{ steps: Step[]; problems: ItemRefusal[] }> {
    const { head } = this.#store;
    const steps: Step[] = [];
    const problems: ItemRefusal[] = [];
    const seen = new Set<string>();
    const collect = (decision: Step | Refusal[], item?: number): void => {
      if (Array.isArray(decision)) problems.push(...decision.map((refusal) => ({ ...refusal, item })));
      else if (decision.action !== "none") steps.push(decision);
    };
    await forEachSliced(this.#environment.clock, declare.entries(), ([item, manifest]) => {
      const ref = refOf(manifest);
      const declared = manifest.metadata.uid
        ? { ...manifest, metadata: { ...manifest.metadata, uid: undefined } }
        : manifest;
      const repeated = seen.size === seen.add(idOf(ref)).size;
      collect(
        repeated
          ? [{ ref, reason: "Invalid", path: [], message: "is declared twice" }]
          : decideDeclaration(head, declared, author),
        item,
      );
      // Validated elsewhere, perhaps in another thread: reading it now keeps that cost out of the switch.
      specOf(kindOf(manifest), manifest);
    });
    await forEachSliced(this.#environment.clock, prune, (ref) => collect(decidePrune(head, ref, author)));
    return { steps, problems };
  }

  async #holdFor(
    { revision, declaredAfter, freeze }: Commit,
    steps: Step[],
    { owner }: Author,
  ): Promise<Hold | undefined> {
    const { head } = this.#store;
    const term = ownerTerm(owner);
    const leavesEmpty = declaredAfter === 0 && KINDS.some((kind) => head.count(ownedIn(kind), term) > 0);
    const machines = countMachinesOf(head, term);
    // New machines harm nothing, and other new objects only by way of those that have been waiting for them.
    const relevant = steps.filter(({ action, ref }) => action !== "create" || ref.kind !== Machine.kind);
    const mayHarm = relevant.some(({ action, ref }) => action !== "create" || isAwaited(head, ref));
    const effects = mayHarm ? await effectsOf(this.#store, relevant, this.#environment) : [];
    const hold = await holdFor({ revision, effects, machines, leavesEmpty }, this.#environment.clock);
    return freeze && steps.length > 0 ? frozen(hold, revision, freeze) : hold;
  }

  /** Resolves to false, having written nothing, if something that the steps rest on has changed. */
  async #switchTo(steps: readonly Step[], alongside?: Commit["alongside"]): Promise<boolean> {
    const environment = this.#environment;
    const switched = await this.#store.writeLong(environment.clock, function* (draft) {
      for (const step of steps) {
        if (!stillHolds(draft, step)) return false;
        yield;
      }
      yield* performAll(draft, steps, environment);
      alongside?.(draft, steps);
      return true;
    });
    if (switched) await this.#store.flushed();
    return switched;
  }

  async #untilItHolds<T>(attempt: () => Promise<T | undefined>): Promise<T> {
    for (let attempts = 0; attempts < ATTEMPTS; attempts++) {
      const result = await attempt();
      if (result !== undefined) return result;
    }
    throw new ApiError("Conflict", "other writers keep changing these objects; nothing was applied");
  }
}

function isAwaited(view: View, ref: ObjectRef): boolean {
  const [referrer] = referrersOf(view, kindOf(ref), [idOf(ref)]);
  return referrer !== undefined;
}
