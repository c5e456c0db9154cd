// Where a source's files come from: a repository or a folder.
import type { Start } from "../src/manifests/find-files.ts";
import type { Omissions } from "../src/manifests/kustomize/arrange.ts";
import type { Recipes } from "../src/manifests/kustomize/steps.ts";
import type { Content } from "../src/manifests/tree.ts";
import type { Clock } from "../src/runtime/clock.ts";
import type { FolderWatch } from "./folder-watch.ts";
import type { CommitTree } from "./git/commit-tree.ts";
import type { Git } from "./git/git.ts";

export interface Listing {
  /** For each manifest file, a hash of its bytes. */
  digests: Map<string, string>;
  errors: string[];
  /** For the files that a kustomization has a say in. Their digests cover these too. */
  recipes?: Recipes;
  /** What kustomizations leave out. */
  omissions?: Omissions;
  /** Absent if it is not known, as in a plan for a part of the source. */
  start?: Start;
}

/** The files at one moment. Anything short of a complete read throws, since a missing file means a removal. */
export interface Snapshot {
  revision: string;
  /** The branch that was read, if the source is a repository. */
  branch?: string;
  /** Or the tag. */
  tag?: string;
  /** Differs when the same revision may be judged differently, as when its tag has been signed anew. */
  variant?: string;
  /** Where the commit can be read. */
  commit?: { git: Git; tree: CommitTree };
  list(): Promise<Listing>;
  read(files: string[]): Promise<Content[]>;
}

export interface LookContext {
  /** The revision in force. */
  inForce: string | undefined;
  /** The branch followed so far by a source that names none. */
  defaultBranch: string | undefined;
}

/** Serves one version of a Source's spec, one look at a time. */
export interface Origin {
  look(context: LookContext): Promise<Snapshot>;
  /** Makes an earlier commit readable. */
  obtain?(revision: string): Promise<Git>;
}

export interface OriginOptions {
  clock: Clock;
  /** Ends whatever is under way, when the Source changes or the engine stops. */
  signal: AbortSignal;
  subfolder: string;
  localPaths: string[];
  watch: FolderWatch;
}
