// A server's data folder: where it is, and its small files.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { link, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { TOKEN_FILE } from "../../client/connection.ts";
import { flushToDisk, writeDurably } from "../../runtime/durable-file.ts";
import { KEY_BYTES, Keyring, parseKeys } from "../../store/keyring.ts";

export const STORE_FILE = "store.db";
export const KEY_FILE = "store.key";
export const TLS_KEY_FILE = "tls.key";

export function dataFolderAt(given: string | undefined, defaultName: string): string {
  const shared = process.env.XDG_DATA_HOME || path.join(homedir(), ".local", "share");
  return path.resolve(given ?? path.join(shared, defaultName));
}

/** Two servers may start at once, before either has the lock. A link never replaces, so both end up with one secret. */
async function secretIn(file: string, make: () => string): Promise<string> {
  if (!existsSync(file)) {
    const draft = `${file}.${process.pid}`;
    await writeFile(draft, `${make()}\n`, { mode: 0o600, flush: true });
    await link(draft, file).catch((error) => {
      if (error.code !== "EEXIST") throw error;
    });
    await rm(draft);
    await flushToDisk(path.dirname(file));
  }
  const secret = (await readFile(file, "utf8")).trim();
  if (!secret) throw new Error(`${file} is empty`);
  return secret;
}

/** From DROVER_KEY, or else from the folder. Servers that share a database must be given one key, so none is made up. */
export async function storeKey(folder: string, isShared: boolean = false): Promise<Keyring> {
  const given = process.env.DROVER_KEY;
  // No git, QEMU or fencing command that the server runs has any use for it.
  delete process.env.DROVER_KEY;
  if (given) return new Keyring(parseKeys(given, "DROVER_KEY"), "DROVER_KEY");
  if (isShared) {
    throw new Error(
      `PostgreSQL needs DROVER_KEY, the same on every server; make one with openssl rand -base64 ${KEY_BYTES}`,
    );
  }
  const file = path.join(folder, KEY_FILE);
  return keyringIn(file, await secretIn(file, () => randomBytes(KEY_BYTES).toString("base64")));
}

export function keyringIn(file: string, text: string): Keyring {
  const keyring = new Keyring(parseKeys(text, file), file);
  keyring.save = (keys) => writeDurably(file, keys.map((key) => `${key.toString("base64")}\n`).join(""));
  return keyring;
}

export function adminToken(folder: string): Promise<string> {
  return secretIn(path.join(folder, TOKEN_FILE), () => randomBytes(32).toString("base64url"));
}

export function saveAdminToken(folder: string, token: string): Promise<void> {
  return writeDurably(path.join(folder, TOKEN_FILE), `${token}\n`);
}

/** Where the folder's server last listened, and its certificate if that is not the generated one. */
export interface ServedAt {
  url: string;
  certificateFile?: string;
}

export const ADDRESS_FILE = "address.json";

/** Each start writes it anew, so it need not survive a crash. */
export function saveAddress(folder: string, address: ServedAt): Promise<void> {
  return writeFile(path.join(folder, ADDRESS_FILE), JSON.stringify(address), { mode: 0o600 });
}
