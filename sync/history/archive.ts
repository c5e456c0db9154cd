// A copy of each commit that a source can be rolled back to, which no force-push or outage takes away.
// It holds packs and nothing else. A pack appears whole or not at all, so a crash leaves no lock and no damage.
import { existsSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import path from "node:path";
import { CommitTree } from "../git/commit-tree.ts";
import { Git } from "../git/git.ts";
import type { Origin, OriginOptions, Snapshot } from "../origin.ts";
import { COMMITS_KEPT } from "./log.ts";

/** Past this, what is still wanted goes into one pack and the rest is dropped. */
const MOST_PACKS = 2 * COMMITS_KEPT;

type Options = Pick<OriginOptions, "clock" | "signal"> & { mostPacks?: number };

export class Archive {
  readonly #folder: string;
  readonly #packs: string;
  readonly #format: string;
  readonly #options: Options;
  readonly #git: Git;

  /** `revision` tells which hash function the repository uses. */
  constructor(workFolder: string, revision: string, options: Options) {
    this.#format = revision.length === 64 ? "sha256" : "sha1";
    this.#folder = path.join(workFolder, `history-${this.#format}.git`);
    this.#packs = path.join(this.#folder, "objects/pack");
    this.#options = options;
    this.#git = new Git(this.#folder, options);
  }

  /** Copies what is new in a commit from the repository that has it. Of the earlier ones, only `others` need stay. */
  async keep(from: Git, revision: string, others: string[]): Promise<void> {
    if (!existsSync(this.#packs)) {
      // git makes the folder of packs last.
      await rm(this.#folder, { recursive: true, force: true });
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await this.#git.text(["init", "--bare", `--object-format=${this.#format}`]);
    }
    const kept = await this.#among([revision, ...others]);
    if (kept.includes(revision)) return;
    const objects = await from.text(["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects.replace(/\n$/, "")) };
    await this.#pack([revision], kept.slice(0, 1), env);

    const files = await readdir(this.#packs);
    if (files.filter((file) => file.endsWith(".idx")).length <= (this.#options.mostPacks ?? MOST_PACKS)) return;
    const whole = await this.#pack([revision, ...kept], []);
    for (const file of files) if (!file.includes(whole)) await rm(path.join(this.#packs, file));
  }

  /** If the archive lacks the commit, as on a server that has taken over from another, the origin is asked. */
  async recall({ revision, path: subfolder }: { revision: string; path: string }, origin: Origin): Promise<Snapshot> {
    const isKept = existsSync(this.#packs) && (await this.#among([revision])).length > 0;
    const git = isKept ? this.#git : await origin.obtain?.(revision);
    if (!git) throw new Error("a plain folder keeps no earlier revisions; run drover resume");
    const tree = await CommitTree.open(git, this.#options.clock, revision);
    return { revision, commit: { git, tree }, ...tree.filesAt(subfolder) };
  }

  async #among(revisions: string[]): Promise<string[]> {
    const found = await this.#git.catFile(["--batch-check"], { input: `${revisions.join("\n")}\n` });
    return found.toString().match(/^\w+(?= commit )/gm) ?? [];
  }

  /** Packs commits with their files and without their parents, leaving out what `known` commits have. */
  async #pack(commits: string[], known: string[], env?: Record<string, string>): Promise<string> {
    const lines = [
      ...commits.flatMap((commit) => [`--shallow ${commit}`, commit]),
      ...known.map((commit) => `^${commit}^{tree}`),
    ];
    // Progress keeps a large commit from being taken for a hung one.
    const args = ["pack-objects", "--revs", "--window=0", "--all-progress", path.join(this.#packs, "pack")];
    return (await this.#git.text(args, { env, input: `${lines.join("\n")}\n` })).trim();
  }
}
