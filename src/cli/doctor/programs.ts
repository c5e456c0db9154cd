// Node, the SQLite addon, and the programs that drover runs.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import satisfies from "semver/functions/satisfies.js";
import packageJson from "../../../package.json" with { type: "json" };
import { packageFile } from "../../runtime/package-file.ts";
import { shellWord } from "../terminal.ts";
import type { Check } from "./check.ts";

const PATIENCE_MS = 15_000;

export async function versionOf(program: string, flag: string = "--version"): Promise<string> {
  const { stdout, stderr } = await promisify(execFile)(program, [flag], { timeout: PATIENCE_MS }).catch((cause) => {
    throw cause.code === "ENOENT" ? new Error(`${program} is not on the PATH`, { cause }) : cause;
  });
  return (stdout || stderr).split("\n")[0] as string;
}

export function installing(packages: string): string {
  return `on Debian and Ubuntu: sudo apt-get install ${packages}`;
}

export const PROGRAM_CHECKS: Check[] = [
  {
    name: "node",
    isRequired: true,
    neededFor: "everything",
    async look() {
      if (!satisfies(process.version, packageJson.engines.node, { includePrerelease: true }))
        throw new Error(`${process.version} is too old`);
      return process.version;
    },
    remedy: () => `install Node.js ${packageJson.engines.node}`,
  },
  {
    name: "sqlite",
    isRequired: true,
    neededFor: "a server or an agent",
    async look() {
      const { default: Sqlite } = await import("better-sqlite3");
      const database = new Sqlite(":memory:");
      const version = database.prepare("SELECT sqlite_version()").pluck().get();
      database.close();
      return `SQLite ${version}`;
    },
    remedy: () =>
      `compile the addon for this Node: run npm rebuild better-sqlite3 in the project that has installed drover, or for a global install in ${shellWord(packageFile("."))}`,
  },
  {
    name: "git",
    isRequired: true,
    neededFor: "following a repository",
    look: () => versionOf("git"),
    remedy: () => installing("git"),
  },
  {
    name: "ssh",
    isRequired: false,
    neededFor: "drover ssh, repositories over SSH and SSH signatures",
    look: () => versionOf("ssh", "-V"),
    remedy: () => installing("openssh-client"),
  },
  {
    name: "gpg",
    isRequired: false,
    neededFor: "OpenPGP signatures",
    look: () => versionOf("gpg"),
    remedy: () => installing("gpg"),
  },
];
