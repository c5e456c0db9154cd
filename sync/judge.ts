// Decides what becomes of a snapshot. It remembers the last one, so that judging it again parses nothing.

import { fileIn, fileOf } from "../src/apply/origin.ts";
import { describeRefusal, type ItemRefusal } from "../src/apply/refusals.ts";
import { restoreDisks } from "../src/apply/rollback.ts";
import type { CommitOutcome, Writer } from "../src/apply/writer.ts";
import { readSections } from "../src/manifests/parse.ts";
import { fileError } from "../src/manifests/place.ts";
import type { Section } from "../src/manifests/sections.ts";
import type { AgeKeys } from "../src/manifests/sops/keys.ts";
import { freezeAt } from "../src/resources/freeze.ts";
import { type FieldProblem, specOf } from "../src/resources/kind.ts";
import { idOf, parseId } from "../src/resources/object.ts";
import { Source } from "../src/resources/registry.ts";
import { sameJson } from "../src/resources/same-json.ts";
import { filesOfSource } from "../src/store/source-records.ts";
import type { Writable } from "../src/store/state.ts";
import { type Change, type Comparison, compare } from "./change.ts";
import { keysOf } from "./decryption.ts";
import { withGrownDisks } from "./history/grown-disks.ts";
import type { SyncOptions } from "./options.ts";
import type { Snapshot } from "./origin.ts";
import { withMovesReleased } from "./siblings.ts";
import { type Outcome, recordOutcome, type SourceObject } from "./status.ts";

/** A plan gives it a fork of the store, and a writer that only decides. */
export type JudgeOptions = Omit<SyncOptions, "store" | "writer"> & {
  store: Writable;
  writer: Pick<Writer, "applyCommit">;
};

interface Judged {
  snapshot: Snapshot;
  keys: AgeKeys;
  comparison: Comparison;
  refusal?: { problems: ItemRefusal[]; errors: string[] };
}

function isOutdated({ snapshot, keys }: Judged, now: Pick<Judged, "snapshot" | "keys">): boolean {
  if (snapshot.revision !== now.snapshot.revision || snapshot.variant !== now.snapshot.variant) return true;
  return !sameJson(keys, now.keys);
}

export class Judge {
  readonly #options: JudgeOptions;
  readonly #signal: AbortSignal;
  #last: Judged | undefined;

  constructor(options: JudgeOptions, signal: AbortSignal) {
    this.#options = options;
    this.#signal = signal;
  }

  /** Applies, refuses or holds the snapshot, and records which. */
  async judge(source: SourceObject, snapshot: Snapshot): Promise<void> {
    const { store } = this.#options;
    const { name } = source.metadata;
    const keys = await keysOf(store.head, source, this.#options.ageKeyFile);
    if (!this.#last || isOutdated(this.#last, { snapshot, keys })) {
      let comparison = await this.#compare(source, snapshot);
      // A pinned commit is not the one that the other sources follow.
      if (comparison.change && !source.status.rollback) {
        const change = await withMovesReleased(store.head, source, snapshot, comparison.change, (...sibling) =>
          this.#compare(...sibling),
        );
        comparison = { change };
      }
      this.#last = { snapshot, keys, comparison };
    }
    await snapshot.commit?.tree.learnFacts();
    const last = this.#last;
    const { change, errors } = last.comparison;
    if (!change) return this.#record(source, { type: "refused", snapshot, errors });

    const result = await this.#apply(source, snapshot, change);
    if (result.outcome === "held") return this.#record(source, { type: "held", snapshot, hold: result.hold });
    if (result.outcome === "applied") {
      last.comparison = { change: { ...change, declare: [], prune: [], written: [], removed: [] } };
      return;
    }
    const { problems } = result;
    if (!last.refusal || !sameJson(last.refusal.problems, problems)) {
      last.refusal = { problems, errors: await this.#locate(name, change, problems, last.keys) };
    }
    const claims = problems.flatMap(({ reason, ref }) => (reason === "Conflict" ? idOf(ref) : []));
    this.#record(source, { type: "refused", snapshot, errors: last.refusal.errors, claims });
  }

  async #compare(source: SourceObject, snapshot: Snapshot): Promise<Comparison> {
    const { store, environment, ageKeyFile } = this.#options;
    const { name } = source.metadata;
    const { trusted, namespaces, kinds } = specOf(Source, source);
    const keys = await keysOf(store.head, source, ageKeyFile);
    const { head } = store;
    const files = head.find(filesOfSource, name);
    return compare(environment.clock, snapshot, {
      source: name,
      rights: [trusted, namespaces, kinds],
      keys,
      files,
      fileDeclaring: (id) => fileIn(head, name, id),
      isRollback: source.status.rollback !== undefined,
    });
  }

  #record(source: SourceObject, outcome: Outcome): void {
    this.#signal.throwIfAborted();
    const { store, environment } = this.#options;
    store.write((draft) => recordOutcome(draft, environment.clock, source, outcome));
  }

  async #apply(source: SourceObject, snapshot: Snapshot, change: Change): Promise<CommitOutcome> {
    const outcome = { type: "applied", snapshot, change } as const;
    if (change.declare.length === 0 && change.prune.length === 0) {
      this.#record(source, outcome);
      return { outcome: "applied", changed: 0 };
    }
    const { store, environment } = this.#options;
    const { hold, rollback } = source.status;
    return this.#options.writer.applyCommit({
      source: source.metadata.name,
      revision: snapshot.revision,
      declare: change.declare.map(({ manifest }) => (rollback ? withGrownDisks(store.head, manifest) : manifest)),
      prune: change.prune.map(parseId),
      declaredAfter: change.objects,
      approvedDigest: hold?.approved ? hold.digest : undefined,
      // A freeze guards against change, and a rollback undoes one.
      freeze: rollback ? undefined : freezeAt(specOf(Source, source).freezes, environment.clock.now()),
      alongside: (draft, steps = []) => {
        this.#signal.throwIfAborted();
        if (rollback) restoreDisks(draft, steps, rollback, environment);
        recordOutcome(draft, environment.clock, source, { ...outcome, steps });
      },
    });
  }

  /** Positions are not kept for fields, so the documents at fault are parsed once more. */
  async #locate(source: string, { declare }: Change, problems: ItemRefusal[], keys: AgeKeys): Promise<string[]> {
    const { store, environment } = this.#options;
    const blames = new Map<Section, Map<string, FieldProblem[]>>();
    const aboutRemovals: string[] = [];
    for (const problem of problems) {
      const section = problem.item === undefined ? undefined : declare[problem.item]?.section;
      if (!section) {
        const file = fileOf(store.head, { type: "source", name: source }, problem.ref) ?? ".";
        aboutRemovals.push(fileError(file, describeRefusal(problem)));
        continue;
      }
      const blame = blames.get(section) ?? new Map<string, FieldProblem[]>();
      const id = idOf(problem.ref);
      blames.set(section, blame.set(id, [...(blame.get(id) ?? []), problem]));
    }
    const jobs = Array.from(blames, ([section, blame]) => ({ ...section, blame }));
    return (await readSections(environment.clock, jobs, keys)).flatMap(({ errors }) => errors).concat(aboutRemovals);
  }
}
