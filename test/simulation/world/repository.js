// A fake Git repository. The bundle puts `GitOrigin` and `Archive` in place of the real ones, which run git.
import { hash } from "node:crypto";
import { sleep } from "../../../src/runtime/clock.ts";

const byUrl = new Map();

export class Repository {
  /** By revision: `{ revision, versions, files, flaw }`. */
  commits = new Map();
  tip;
  isDown = false;
  /** The step at which a server last began to look at it. */
  lookedAt = 0;
  /** The revisions that the operator has approved. */
  approved = new Set();
  #world;

  constructor(world, name) {
    this.#world = world;
    this.name = name;
    this.url = `https://git.invalid/${name}.git`;
    byUrl.set(this.url, this);
  }

  push(commit) {
    const revision = hash("sha1", `${this.name} ${this.commits.size}`);
    this.tip = { ...commit, revision };
    this.commits.set(revision, this.tip);
  }

  /** The commit that the stored Source names. */
  get inForce() {
    return this.commits.get(this.#world.record.get("Source", this.name)?.status.revision);
  }

  async snapshot(clock, commit) {
    const answer = async (value) => {
      await sleep(clock, this.#world.dice.between(0, this.#world.settings.networkMs));
      if (this.isDown || !commit) throw new Error("the fake repository cannot be read");
      return value();
    };
    this.lookedAt = this.#world.steps;
    const digests = () => new Map([...commit.files].map(([file, text]) => [file, hash("sha1", text)]));
    return answer(() => ({
      revision: commit.revision,
      branch: "main",
      list: () => answer(() => ({ digests: digests(), errors: [] })),
      read: (files) => answer(() => files.map((file) => Buffer.from(commit.files.get(file)))),
    }));
  }
}

export class GitOrigin {
  constructor(url, _branch, { clock }) {
    this.repository = byUrl.get(url);
    this.clock = clock;
  }

  look() {
    return this.repository.snapshot(this.clock, this.repository.tip);
  }
}

export class Archive {
  recall({ revision }, { repository, clock }) {
    return repository.snapshot(clock, repository.commits.get(revision));
  }
}
