// One run of a set: the writes that bring its members a bounded step nearer to its spec.
import { specOf } from "../../resources/kind.ts";
import { idOf, type Manifest, type Owner, refOf } from "../../resources/object.ts";
import { Machine, MachineSet } from "../../resources/registry.ts";
import type { Draft } from "../../store/view.ts";
import { BATCH_SIZE, type Context, isDeleting } from "../controller.ts";
import { straysByHeir } from "../indexes.ts";
import { deleteObject, newObject, redeclared } from "../lifecycle.ts";
import { advanceMachine } from "../machine/advance.ts";
import { lacksOnlyRoom } from "../scheduling/pools.ts";
import { type StoredMachine, withInternal } from "../tables.ts";
import { claimFromTrash } from "../trash/claim.ts";
import { mayDisrupt } from "./budget.ts";
import { type Census, type Cohort, countOf } from "./cohorts.ts";
import { countServing, type StoredSet } from "./members.ts";
import { freshName, orphansOf } from "./names.ts";
import { membersToRestore } from "./rolled-back.ts";
import { nextMoves } from "./rollout.ts";
import { type Template, urgentlyTouched } from "./template.ts";
import { victimsAmong } from "./victims.ts";

export class Tending {
  readonly #draft: Draft;
  readonly #set: StoredSet;
  readonly #template: Template;
  readonly #context: Context;
  readonly #owner: Owner;
  #written = 0;

  constructor(draft: Draft, set: StoredSet, template: Template, context: Context) {
    this.#draft = draft;
    this.#set = set;
    this.#template = template;
    this.#context = context;
    this.#owner = { type: "parent", kind: set.kind, name: set.metadata.name, uid: set.metadata.uid };
  }

  /** A step that writes makes the census stale and ends the run. The members that it wrote wake the set again. */
  run(census: Census): void {
    const { cohorts, lost } = census;
    if (isDeleting(this.#set)) {
      for (const members of [lost, ...cohorts.map((cohort) => cohort.members())]) this.#retire(members, BATCH_SIZE);
      return;
    }
    const spec = specOf(MachineSet, this.#set);
    this.#takeOverOrphans(spec.replicas - countOf(cohorts, ({ standing }) => standing !== "pending"));
    if (this.#written === 0) for (const cohort of cohorts) this.#touch(cohort);
    if (this.#written > 0) return;
    const { create, retire } = nextMoves(spec, census, ({ sample }) => lacksOnlyRoom(this.#draft, sample));
    this.#retire(lost, lost.length - spec.replicas);
    for (const { from, count } of retire) this.#retire(victimsAmong(this.#draft, from), count);
    const trashed = membersToRestore(this.#draft, this.#set, this.#template.manifest, this.#context.clock.now());
    for (let made = 0; made < create && this.#written < BATCH_SIZE; made++) {
      const former = trashed.next().value;
      const member = this.#newMember(former ?? freshName(this.#draft, this.#set, this.#context.random));
      if (former) claimFromTrash(this.#draft, this.#draft.put(member), this.#context);
      else advanceMachine(this.#draft, member, this.#context);
    }
    if (this.#written === 0) for (const cohort of cohorts) this.#changeInPlace(cohort, spec.replicas);
  }

  #newMember(name: string): StoredMachine {
    const { manifest } = this.#template;
    this.#written++;
    const named = { ...manifest, metadata: { ...manifest.metadata, name } };
    return newObject(named, this.#owner, this.#context) as StoredMachine;
  }

  /** Beyond the vacancies only if disposable: whatever is surplus once it has been taken over is destroyed. */
  #takeOverOrphans(vacancies: number): void {
    const most = specOf(Machine, this.#template.manifest).disposable ? BATCH_SIZE : Math.min(vacancies, BATCH_SIZE);
    for (const name of orphansOf(this.#draft, this.#set)) {
      if (this.#written >= most) return;
      advanceMachine(this.#draft, this.#newMember(name), this.#context);
    }
  }

  #touch({ update, sample, members }: Cohort): void {
    const { manifest, bootDigest } = this.#template;
    const touched = update === "touch" ? manifest : urgentlyTouched(sample, this.#template);
    if (!touched && !(bootDigest && isOfUnknownMake(sample))) return;
    for (const member of members()) {
      if (this.#written >= BATCH_SIZE) return;
      // A guest that was taken over counts as up to date, so that the next edit of a key or an image rolls it.
      const known = isOfUnknownMake(member) ? withInternal(member, { made: { bootDigest } }) : member;
      this.#redeclare(known, touched ?? member);
    }
  }

  #changeInPlace({ update, obstacle, standing, sample, members }: Cohort, replicas: number): void {
    const { manifest } = this.#template;
    if (obstacle || (update !== "change" && update !== "resize")) return;
    // These have the new spec and wait for room, which wakes them.
    if (standing === "cramped" && redeclared(sample, manifest, this.#owner).spec === sample.spec) return;
    for (const member of members()) {
      if (this.#written >= BATCH_SIZE) return;
      // A change that needs no restart may go one at a time even if no member can be spared.
      const allowed =
        mayDisrupt(this.#draft, member) || (update === "change" && countServing(this.#draft, this.#set) >= replicas);
      if (allowed) this.#redeclare(member, manifest);
      else if (standing !== "unready") return;
    }
  }

  #redeclare(member: StoredMachine, manifest: Manifest): void {
    const { revision } = this.#draft;
    advanceMachine(this.#draft, redeclared(member, manifest, this.#owner), this.#context);
    if (this.#draft.revision !== revision) this.#written++;
  }

  #retire(victims: Iterable<StoredMachine>, count: number): void {
    let left = Math.min(count, BATCH_SIZE - this.#written);
    if (left <= 0) return;
    for (const victim of victims) {
      // Without its machine, a guest that is about to be taken over would be an orphan again.
      const isHeir = this.#draft.count(straysByHeir, idOf(refOf(victim))) > 0 && !victim.internal?.placements;
      if (victim.spec.protect) continue;
      if (!isHeir || isDeleting(this.#set)) {
        deleteObject(this.#draft, victim, this.#context);
        this.#written++;
      }
      if (--left === 0) return;
    }
  }
}

function isOfUnknownMake({ internal }: StoredMachine): boolean {
  return internal?.made !== undefined && internal.made.bootDigest === undefined;
}
