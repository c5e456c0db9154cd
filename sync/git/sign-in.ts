// Hands a Secret's values to git through its environment and private files, and never through arguments.
import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { type RunOptions, SILENCE_LIMIT_S } from "./git.ts";

/** Looks up one value of the source's Secret. */
export type Credentials = (key: string) => string | undefined;

export interface Remote {
  protocol: string;
  url: string;
}

type Keep = (name: string, content: string) => Promise<string>;

/** Git runs this with a shell, whose printf is built in. */
const HELPER = String.raw`!f() { printf 'username=%s\npassword=%s\n' "$DROVER_GIT_USERNAME" "$DROVER_GIT_PASSWORD"; }; f`;

async function sshOptions(credentials: Credentials | undefined, keep: Keep): Promise<RunOptions> {
  const env: Record<string, string> = {};
  const command = [
    process.env.GIT_SSH_COMMAND ?? "ssh",
    `-o BatchMode=yes -o StrictHostKeyChecking=yes -o ConnectTimeout=${SILENCE_LIMIT_S} -o ServerAliveInterval=10`,
  ];
  const [identity, knownHosts] = [credentials?.("identity"), credentials?.("knownHosts")];
  if (credentials && !identity && !knownHosts) throw new Error("its Secret has neither identity nor knownHosts");
  // ssh splits an option's value at spaces and expands % in it.
  const asOption = (file: string): string => JSON.stringify(file.replaceAll("%", "%%"));
  if (identity) {
    env.DROVER_IDENTITY = asOption(await keep("identity", identity));
    command.push('-o IdentitiesOnly=yes -o IdentityAgent=none -o "IdentityFile=$DROVER_IDENTITY"');
  }
  if (knownHosts) {
    env.DROVER_KNOWN_HOSTS = asOption(await keep("known_hosts", knownHosts));
    command.push('-o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no -o "UserKnownHostsFile=$DROVER_KNOWN_HOSTS"');
  }
  return { env: { ...env, GIT_SSH_COMMAND: command.join(" ") } };
}

async function httpOptions(url: string, credentials: Credentials | undefined, keep: Keep): Promise<RunOptions> {
  const env: Record<string, string> = { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: `${SILENCE_LIMIT_S}` };
  const [password, authority] = [credentials?.("password")?.trimEnd(), credentials?.("ca")];
  if (credentials && !password && !authority) throw new Error("its Secret has neither password nor ca");
  if (authority) env.GIT_SSL_CAINFO = await keep("ca.pem", authority);
  if (!password) return { env };
  const username = credentials?.("username")?.trim() || "git";
  if (/\p{Cc}/u.test(username + password)) throw new Error("its username and password must each be one line of text");
  return {
    env: { ...env, DROVER_GIT_USERNAME: username, DROVER_GIT_PASSWORD: password },
    // The empty helper keeps the operator's own from storing the password; the origin keeps it from a redirect.
    config: ["credential.helper=", `credential.${new URL(url).origin}.helper=${HELPER}`],
  };
}

/** Runs `use` with what git needs to reach the remote. Key files exist in `folder` only for that long. */
export async function signedIn<T>(
  { protocol, url }: Remote,
  credentials: Credentials | undefined,
  folder: string,
  use: (options: RunOptions) => Promise<T>,
): Promise<T> {
  const keep: Keep = async (name, content) => {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    // ssh refuses a key with carriage returns or without a last newline, as pasted keys often are.
    await writeFile(path.join(folder, name), `${content.replaceAll("\r", "").trim()}\n`, { mode: 0o600 });
    return path.join(folder, name);
  };
  try {
    const options = await (protocol === "ssh" ? sshOptions(credentials, keep) : httpOptions(url, credentials, keep));
    return await use({ ...options, env: { ...options.env, GIT_ALLOW_PROTOCOL: protocol } });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
