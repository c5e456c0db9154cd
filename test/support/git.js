// Real Git repositories for tests.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

const env = {
  ...process.env,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  // Housekeeping in the background would outlive a test.
  GIT_CONFIG_PARAMETERS: "'gc.auto=0'",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

export function git(cwd, ...args) {
  return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Writes files given as text, or as a list of manifests. `null` removes one. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(folder, name);
    mkdirSync(path.dirname(file), { recursive: true });
    if (content === null) rmSync(file, { recursive: true });
    else
      writeFileSync(
        file,
        Array.isArray(content) ? content.map((each) => `---\n${JSON.stringify(each)}\n`).join("") : content,
      );
  }
}

/** An empty bare repository in `folder`, and a working copy that pushes to it. */
export function makeRepository(folder, branch = "main") {
  const [bare, work] = [path.join(folder, "fleet.git"), path.join(folder, "work")];
  git(folder, "init", "--bare", "--initial-branch", branch, bare);
  git(folder, "init", "--initial-branch", branch, work);
  const commit = (files = {}) => {
    writeFiles(work, files);
    git(work, "add", "--all");
    git(work, "commit", "--allow-empty", "--message", "Change the fleet");
    return git(work, "rev-parse", "HEAD");
  };
  /** Commits and pushes, by force if need be. Returns the commit's hash. */
  const push = (files) => {
    const revision = commit(files);
    git(work, "push", "--force", bare, "HEAD");
    return revision;
  };
  return { bare, work, commit, push };
}
