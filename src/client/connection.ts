// Where the server is, and how a client on the same machine finds it unaided.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export interface Connection {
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
export function announceServer(url: string, dataFolder: string): () => void {
  const file = path.join(announcementsFolder(), hash("sha256", dataFolder).slice(0, 16));
  mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, JSON.stringify({ url, dataFolder, pid: process.pid } satisfies LocalServer));
  return () => rmSync(file, { force: true });
}

function localServers(): LocalServer[] {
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

/** Settings given win over DROVER_SERVER, DROVER_TOKEN and DROVER_CA. A local server supplies what is missing. */
export function findConnection(given: Partial<Connection> = {}): Connection {
  const { DROVER_SERVER, DROVER_TOKEN, DROVER_CA } = process.env;
  const server = (given.server || DROVER_SERVER)?.replace(/\/+$/, "");
  if (server && !(/^https?:\/\//.test(server) && URL.canParse(server))) {
    throw new Error("the server's address must be a URL that starts with http:// or https://");
  }
  const candidates = localServers().filter(({ url }) => !server || url === server);
  if (candidates.length > 1 && !server) {
    const urls = candidates.map(({ url, dataFolder }) => `${url} (${dataFolder})`).join(", ");
    throw new Error(`several servers run here: ${urls}; choose one with DROVER_SERVER`);
  }
  const [local] = candidates;
  const readLocal = (name: string): string | undefined =>
    local && readFileSync(path.join(local.dataFolder, name), "utf8");
  const url = server || local?.url;
  if (!url) throw new Error("no server runs here; start one with drover serve, or set DROVER_SERVER and DROVER_TOKEN");
  const token = (given.token || DROVER_TOKEN || readLocal(TOKEN_FILE))?.trim();
  if (!token) throw new Error(`no token for ${url}; set DROVER_TOKEN to what ${TOKEN_FILE} in its data folder holds`);
  if (url.startsWith("http:")) return { server: url, token };
  return {
    server: url,
    token,
    ca: given.ca ?? (DROVER_CA ? readFileSync(DROVER_CA, "utf8") : readLocal(CERTIFICATE_FILE)),
  };
}
