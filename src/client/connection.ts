// Where the server is, and how a client on the same machine finds it unaided.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export interface Connection {
  /** One URL, or those of several servers that share a store, with commas between. */
  server: string;
  token: string;
  /** The certificate to trust, in PEM, if the system does not. */
  ca?: string;
}

export const TOKEN_FILE = "admin.token";
export const CERTIFICATE_FILE = "tls.crt";

interface LocalServer {
  url: string;
  dataFolder: string;
  certificateFile?: string;
  pid: number;
}

/** Where this user's clients keep what they remember. */
export function stateFolder(): string {
  return path.join(process.env.XDG_STATE_HOME || path.join(homedir(), ".local", "state"), "drover");
}

function announcementsFolder(): string {
  return path.join(stateFolder(), "servers");
}

/** Tells this user's clients of a running server. Returns a function that takes it back. */
export function announceServer(url: string, dataFolder: string, certificateFile?: string): () => void {
  const file = path.join(announcementsFolder(), hash("sha256", dataFolder).slice(0, 16));
  mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, JSON.stringify({ url, dataFolder, certificateFile, pid: process.pid } satisfies LocalServer));
  return () => rmSync(file, { force: true });
}

export function localServers(): LocalServer[] {
  const folder = announcementsFolder();
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    try {
      const server: LocalServer = JSON.parse(readFileSync(path.join(folder, name), "utf8"));
      process.kill(server.pid, 0);
      return existsSync(path.join(server.dataFolder, TOKEN_FILE)) ? [server] : [];
    } catch {
      return []; // A server that was killed leaves its announcement behind.
    }
  });
}

export function urlsIn(server: string): string[] {
  return server.split(",").map((url) => url.trim().replace(/\/+$/, ""));
}

function readIn({ dataFolder }: LocalServer, name: string): string {
  return readFileSync(path.resolve(dataFolder, name), "utf8");
}

/** Settings given win over DROVER_SERVER, DROVER_TOKEN and DROVER_CA. A local server supplies what is missing. */
export function findConnection(given: Partial<Connection> = {}): Connection {
  const { DROVER_SERVER, DROVER_TOKEN, DROVER_CA } = process.env;
  const written = given.server || DROVER_SERVER;
  const urls = written ? urlsIn(written) : undefined;
  if (urls?.some((url) => !(/^https?:\/\//.test(url) && URL.canParse(url)))) {
    throw new Error("the server's address must be a URL that starts with http:// or https://");
  }
  const candidates = localServers().filter(({ url }) => !urls || urls.includes(url));
  // Servers with the same token share a store.
  if (!urls && new Set(candidates.map((each) => readIn(each, TOKEN_FILE))).size > 1) {
    const all = candidates.map(({ url, dataFolder }) => `${url} (${dataFolder})`).join(", ");
    throw new Error(`several servers run here: ${all}; choose one with DROVER_SERVER`);
  }
  const local = candidates.find(({ url }) => url.startsWith("https:")) ?? candidates[0];
  const readLocal = (name: string): string | undefined => local && readIn(local, name);
  const url = (urls ?? candidates.map((each) => each.url)).join();
  if (!url) throw new Error("no server runs here; start one with drover serve, or set DROVER_SERVER and DROVER_TOKEN");
  const token = (given.token || DROVER_TOKEN || readLocal(TOKEN_FILE))?.trim();
  if (!token) throw new Error(`no token for ${url}; set DROVER_TOKEN to what ${TOKEN_FILE} in its data folder holds`);
  if (!url.includes("https:")) return { server: url, token };
  return {
    server: url,
    token,
    ca:
      given.ca ?? (DROVER_CA ? readFileSync(DROVER_CA, "utf8") : readLocal(local?.certificateFile ?? CERTIFICATE_FILE)),
  };
}
