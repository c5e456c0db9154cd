// Judges a commit that has not been made. The Judge of a real sync does it, on a fork of the store.

import { Blindfold, declaredVersion } from "../src/apply/blind.ts";
import { planOf } from "../src/apply/plan.ts";
import { isSourcePaused } from "../src/apply/suspend.ts";
import type { Commit, CommitOutcome, Writer } from "../src/apply/writer.ts";
import { partsOf, RECIPE_MARK, unpackRecipes, withRecipes } from "../src/manifests/kustomize/steps.ts";
import { ApiError } from "../src/resources/api.ts";
import { withStatus } from "../src/resources/conditions.ts";
import { parseId } from "../src/resources/object.ts";
import type { ProposalAnswer, ProposedCommit, SourceInventory } from "../src/resources/plan.ts";
import type { SourceFile } from "../src/resources/records.ts";
import { Source } from "../src/resources/registry.ts";
import { holdsSensitiveValue } from "../src/resources/sensitive.ts";
import { filesOfSource } from "../src/store/source-records.ts";
import type { View } from "../src/store/view.ts";
import { Judge } from "./judge.ts";
import type { SyncOptions } from "./options.ts";
import type { Snapshot } from "./origin.ts";
import type { SourceObject } from "./status.ts";

const PROPOSED = "proposed";

class FilesNeeded extends Error {
  readonly files: string[];

  constructor(files: string[]) {
    super("more files are needed");
    this.files = files;
  }
}

function hashOf({ digest }: SourceFile): string {
  return digest.slice(digest.lastIndexOf(":") + 1);
}

/** A hash of text with a sensitive value in it lets that value be guessed. An object that is away may have one too. */
function isGuarded(view: View, id: string): boolean {
  const declared = declaredVersion(view, parseId(id));
  return !declared || holdsSensitiveValue(declared);
}

/** Several objects share a fingerprint if one document declares them, and they are carried over all or none. */
function withoutGuardedFingerprints(view: View, file: SourceFile): SourceFile {
  const guarded = new Set(file.fingerprints.filter((_, index) => isGuarded(view, file.objects[index] as string)));
  return guarded.size === 0
    ? file
    : { ...file, fingerprints: file.fingerprints.map((each) => (guarded.has(each) ? "" : each)) };
}

function pausesOf(view: View, name: string): string[] {
  const { rollback } = findSource(view, name).status;
  const state = rollback ? "is rolled back" : isSourcePaused(view, name) ? "is suspended" : undefined;
  return state ? [`Source ${name} ${state}, and takes no commit until it is resumed.`] : [];
}

function findSource(view: View, name: string): SourceObject {
  const source = view.get(Source, name);
  if (!source) throw new ApiError("NotFound", `Source ${name} does not exist`);
  return source;
}

export function inventoryOf(view: View, name: string, blind: boolean): SourceInventory {
  // Nothing is known of what another tool's documents hold, or of objects that the source has let go.
  const mayHoldSecret = (file: SourceFile): boolean =>
    file.skipped > 0 || file.releases || file.objects.some((id) => isGuarded(view, id));
  // The hash of a recipe covers patches, which may be for any object.
  const shown = (file: SourceFile): string =>
    blind && (mayHoldSecret(file) || file.digest.includes(RECIPE_MARK)) ? "" : hashOf(file);
  const files = view.find(filesOfSource, name).map((file): [string, string] => [file.metadata.name, shown(file)]);
  return { revision: findSource(view, name).status.revision, files };
}

/** The caller's word that a file is unchanged is not checked, since the check would confirm a guess at its text. */
function snapshotOf({ unchanged, changed, kustomized, layout }: ProposedCommit, inForce: SourceFile[]): Snapshot {
  const hashes = new Map(inForce.map((file) => [file.metadata.name, hashOf(file)]));
  const contents = new Map(changed);
  const digests = new Map(unchanged.map((name) => [name, hashes.get(name) ?? PROPOSED]));
  const recipes = kustomized && unpackRecipes(kustomized);
  const sameBytes = new Set(layout?.sameBytes);
  for (const name of contents.keys()) {
    const known = sameBytes.has(name) && hashes.get(name);
    const digest = withRecipes(known ? partsOf(known).bytes : PROPOSED, recipes?.get(name));
    // A digest that equalled the one in force would confirm a guess at a patch.
    digests.set(name, partsOf(digest).isListed ? digest + PROPOSED : digest);
  }
  return {
    revision: PROPOSED,
    list: async () => ({
      digests,
      errors: [],
      recipes,
      start: layout?.start,
      omissions: layout && { unlisted: layout.unlisted, passedOver: new Map(layout.passedOver) },
    }),
    async read(files) {
      const missing = files.filter((file) => !contents.has(file));
      if (missing.length > 0) throw new FilesNeeded(missing);
      return files.map((file) => Buffer.from(contents.get(file) as string, "base64"));
    },
  };
}

export async function planProposal(
  options: SyncOptions,
  name: string,
  proposal: ProposedCommit,
  blind: boolean,
): Promise<ProposalAnswer> {
  const { store, writer, environment } = options;
  const checkBase = (): void => {
    if (findSource(store.head, name).status.revision !== proposal.base)
      throw new ApiError("Conflict", `Source ${name} has applied another commit meanwhile; plan again`);
  };
  checkBase();
  const fork = store.fork();
  const inForce = store.head.find(filesOfSource, name);
  const source = fork.write((draft) => {
    for (const file of blind ? inForce : []) draft.put(withoutGuardedFingerprints(draft, file));
    // A pin would keep the commit from being read at all, so it is judged as it will be once that ends.
    return draft.put(withStatus(findSource(draft, name), { errors: undefined, hold: undefined, rollback: undefined }));
  });

  const blindfold = blind ? new Blindfold(store.head, environment.random, proposal.sameSensitive) : undefined;
  let decision = { steps: [], problems: [] } as Awaited<ReturnType<Writer["decideCommit"]>>;
  const applyCommit = async (commit: Commit): Promise<CommitOutcome> => {
    decision = await writer.decideCommit({
      ...commit,
      declare: commit.declare.map((each) => blindfold?.cover(each) ?? each),
    });
    const { problems, steps } = decision;
    if (problems.length > 0) return { outcome: "refused", problems };
    fork.write(commit.alongside);
    return { outcome: "applied", changed: steps.length };
  };
  const judge = new Judge({ ...options, store: fork, writer: { applyCommit } }, new AbortController().signal);
  try {
    await judge.judge(source, snapshotOf(proposal, inForce));
  } catch (error) {
    if (error instanceof FilesNeeded) return { need: error.files };
    throw error;
  }

  const { errors = [], objects = 0 } = findSource(fork.head, name).status;
  const plan = await (errors.length > 0
    ? planOf(store, [], 0, environment)
    : planOf(store, decision.steps, objects, environment));
  checkBase();
  const notes = [...pausesOf(store.head, name), ...(blindfold?.notes() ?? [])];
  return { source: name, ...plan, errors, held: decision.hold?.reasons ?? [], notes };
}
