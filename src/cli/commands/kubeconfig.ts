// kubectl sends a token only over TLS and cannot pin a key, so the file names the certificate that the server shows.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import path from "node:path";
import tls from "node:tls";
import { CERTIFICATE_FILE, type Connection, findConnection, TOKEN_FILE, urlsIn } from "../../client/connection.ts";
import { certificatesIn, pinsIn } from "../../client/pinned-agent.ts";
import { KUBERNETES_ROOT } from "../../resources/api.ts";
import { splitToken } from "../../resources/token.ts";
import { fingerprintOf } from "../../runtime/fingerprint.ts";
import { isOnLoopback } from "../../runtime/host-range.ts";
import { messageOf } from "../../runtime/log.ts";
import { printData } from "../formats.ts";
import { ADDRESS_FILE, type ServedAt } from "../serve/data-folder.ts";
import { tell } from "../terminal.ts";

const HANDSHAKE_MS = 10_000;

interface KubeconfigOptions {
  data?: string;
  server?: string;
  namespace: string;
  name: string;
}

interface Trust {
  leaf: X509Certificate;
  /** Absent if the system's roots will do. */
  ca?: string;
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

function secureUrl(written: string): URL {
  if (!/^https?:\/\//.test(written) || !URL.canParse(written)) throw new Error("--server must be https://HOST:PORT");
  const url = new URL(written);
  url.protocol = "https:";
  return url;
}

/** Sends nothing. A plain server makes its certificate at its first handshake. */
async function shakeHands(server: string, ca?: string): Promise<{ leaf: X509Certificate; isVerified: boolean }> {
  const url = secureUrl(server);
  const host = hostOf(url);
  const servername = isIP(host) ? undefined : host;
  const socket = tls.connect({ host, port: Number(url.port || 443), servername, ca, rejectUnauthorized: false });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_MS) });
    return { leaf: socket.getPeerX509Certificate() as X509Certificate, isVerified: socket.authorized };
  } catch (error) {
    throw new Error(`cannot get the certificate of ${server}; is the server running? ${messageOf(error)}`);
  } finally {
    socket.destroy();
  }
}

/** Trusts what drover's own client would send this token to, and nothing else. */
async function trustOver({ server, token, ca }: Connection): Promise<Trust> {
  const { leaf, isVerified } = await shakeHands(server, ca);
  const pins = ca ? pinsIn(ca) : splitToken(token).pins;
  if (isVerified && (ca || pins.length === 0)) return { leaf, ca };
  const isPlain = server.startsWith("http:") && isOnLoopback(new URL(server));
  if (isPlain || pins.includes(fingerprintOf(leaf))) return { leaf, ca: String(leaf) };
  throw new Error(`nothing vouches for the certificate of ${server}; set DROVER_CA, or use a token that has its pin`);
}

async function fromFolder(data: string): Promise<Connection & Trust> {
  const read = (file: string): string => readFileSync(path.resolve(data, file), "utf8");
  if (!existsSync(path.join(data, ADDRESS_FILE)))
    throw new Error(`cannot read ${path.join(data, ADDRESS_FILE)}, which drover serve --data writes when it starts`);
  const { url: server, certificateFile = CERTIFICATE_FILE }: ServedAt = JSON.parse(read(ADDRESS_FILE));
  if (!existsSync(path.resolve(data, certificateFile))) await shakeHands(server);
  const { DROVER_TOKEN, DROVER_CA } = process.env;
  const chain = read(certificateFile);
  const ca = DROVER_CA ? readFileSync(DROVER_CA, "utf8") : chain;
  return { server, token: (DROVER_TOKEN || read(TOKEN_FILE)).trim(), leaf: new X509Certificate(chain), ca };
}

async function fromEnvironment(): Promise<Connection & Trust> {
  const found = findConnection();
  const connection = { ...found, server: urlsIn(found.server)[0] as string };
  return { ...connection, ...(await trustOver(connection)) };
}

/** A name that the certificate has, if it lacks the one in the URL. */
function serverNameFor(leaf: X509Certificate, host: string): string | undefined {
  if (isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host, { subject: "never" })) return undefined;
  const names = [...(leaf.subjectAltName ?? "").matchAll(/(?:DNS|IP Address):([^,]+)/g)].map(([, name]) => name);
  if (!names[0]) throw new Error("kubectl refuses a certificate without a subjectAltName, and the server's has none");
  return names[0].replace("*", "drover");
}

export async function kubeconfig({ data, server, namespace, name }: KubeconfigOptions): Promise<void> {
  const { token, leaf, ca, ...found } = await (data === undefined ? fromEnvironment() : fromFolder(data));
  const url = secureUrl(server ?? found.server);
  const cluster = {
    server: url.href.replace(/\/*$/, KUBERNETES_ROOT),
    // The file of a certificate may hold its key too.
    "certificate-authority-data": ca && Buffer.from(`${certificatesIn(ca).join("\n")}\n`).toString("base64"),
    "tls-server-name": serverNameFor(leaf, hostOf(url)),
  };
  if (process.stdout.isTTY) tell("# This holds a token. Keep it in a file that only you can read.");
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    "current-context": name,
  };
  await printData(config, "yaml");
}
