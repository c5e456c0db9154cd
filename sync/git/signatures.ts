// Checks a commit's or a tag's signature against the Source's own keys. Nothing that the server's user trusts counts.
import { execFile } from "node:child_process";
import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { GitError } from "simple-git";
import { OPENPGP_KEY, SSH_KEY } from "../../src/resources/kinds/source-forge.ts";
import type { Git } from "./git.ts";

export interface Verification {
  keys: string[];
  signed: "Commit" | "Tag";
}

export interface Candidate {
  git: Git;
  commit: string;
  /** `object` is the annotated tag's hash, or else the commit's. */
  tag?: { name: string; object: string };
}

const GPG_SETTINGS = "batch\nno-autostart\nno-auto-key-retrieve\nno-auto-key-import\ntrust-model direct\n";
const SIGNED = { commit: /^gpgsig(-sha256)? /m, tag: /^-----BEGIN (PGP|SSH) SIGNATURE-----$/m };

async function gpg(home: string, command: string, input: string): Promise<string> {
  const running = promisify(execFile)("gpg", ["--homedir", home, "--status-fd=1", command]);
  running.child.stdin?.on("error", () => {}).end(input);
  const { stdout } = await running.catch(({ code }) => {
    throw new Error(code === "ENOENT" ? "OpenPGP keys need gpg on the server" : "gpg cannot read spec.verify.keys");
  });
  return stdout;
}

/** Returns the settings that make git use this folder's keys, whatever its user or the repository has configured. */
async function makeKeyring(folder: string, keys: string[]): Promise<string[]> {
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const signers = path.join(folder, "allowed-signers");
  const sshKeys = keys.flatMap((key) => SSH_KEY.exec(key)?.[1] ?? []);
  await writeFile(signers, sshKeys.map((key) => `listed ${key}\n`).join(""));
  await writeFile(path.join(folder, "gpg.conf"), GPG_SETTINGS);
  const blocks = keys.filter((key) => OPENPGP_KEY.test(key)).map((key) => `${key.trim()}\n`);
  if (blocks.length > 0) {
    const imported = (await gpg(folder, "--import", blocks.join(""))).matchAll(/ IMPORT_OK \d+ (\w+)/g);
    await gpg(folder, "--import-ownertrust", Array.from(imported, ([, fingerprint]) => `${fingerprint}:6:\n`).join(""));
  }
  return [
    `gpg.openpgp.program=${blocks.length > 0 ? "gpg" : "false"}`,
    `gpg.ssh.program=${sshKeys.length > 0 ? "ssh-keygen" : "false"}`,
    "gpg.x509.program=false",
    `gpg.ssh.allowedSignersFile=${signers}`,
    // A key that gpg finds by the host's own settings has no trust here.
    "gpg.minTrustLevel=fully",
  ];
}

/** Why the candidate is not to be applied, if it is not. `folder` holds the keyring while this runs. */
export async function signatureFault(
  { git, commit, tag }: Candidate,
  { keys, signed }: Verification,
  folder: string,
): Promise<string | undefined> {
  const [type, object, subject] =
    signed === "Tag" && tag
      ? (["tag", tag.object, `the tag ${tag.name}`] as const)
      : (["commit", commit, "the commit"] as const);
  const unsigned = `${subject} is not signed, and spec.verify requires that`;
  if (type === "tag" && object === commit) return unsigned;
  const text = await git.text(["cat-file", type, object]);
  if (!SIGNED[type].test(text)) return unsigned;
  // Whoever can push could otherwise offer an old signed release under a higher version.
  if (type === "tag" && /^tag (.*)$/m.exec(text)?.[1] !== tag?.name) return `${subject} was signed under another name`;
  try {
    await git.text([`verify-${type}`, object], { config: await makeKeyring(folder, keys), env: { GNUPGHOME: folder } });
    return undefined;
  } catch (error) {
    if (!(error instanceof GitError) || error.message.includes("cannot run")) throw error;
    return `${subject} has no valid signature by a key in spec.verify.keys`;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
