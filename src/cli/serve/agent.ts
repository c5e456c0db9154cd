import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { Agent } from "../../agent/agent.ts";
import { Uplink } from "../../agent/uplink.ts";
import { type Connection, findConnection, urlsIn } from "../../client/connection.ts";
import { WrongServerError } from "../../client/pinned-agent.ts";
import { Transport } from "../../client/transport.ts";
import { ApiError } from "../../resources/api.ts";
import { objectName } from "../../resources/field.ts";
import { sameJson } from "../../resources/same-json.ts";
import { isOnLoopback } from "../../runtime/host-range.ts";
import { type Daemon, driversIn, makeDataFolder, runDaemon } from "./daemon.ts";
import type { AgentOptions } from "./host-commands.ts";
import { HostFile } from "./host-file.ts";
import { knock } from "./knock.ts";

const DIAL_TIMEOUT_MS = 10_000;

function isSafe(url: string): boolean {
  return url.startsWith("https:") || isOnLoopback(new URL(url));
}

/** Either direction of a stream may end before the other. */
export async function dialHalfOpen(transport: Transport, path: string): Promise<Socket> {
  return Object.assign((await transport.upgrade(path, DIAL_TIMEOUT_MS)) as Socket, { allowHalfOpen: true });
}

async function connectionFrom({ server, token, tokenFile, ca }: AgentOptions): Promise<Connection> {
  const given = (tokenFile ? await readFile(tokenFile, "utf8") : (token ?? process.env.DROVER_TOKEN))?.trim();
  if (!given) throw new Error("a token is needed, in --token-file, --token or DROVER_TOKEN; see drover token create");
  const connection = findConnection({ server, token: given, ca: ca && (await readFile(ca, "utf8")) });
  if (!urlsIn(connection.server).every(isSafe))
    throw new Error("--server must start with https:// unless the server is on loopback, since orders hold secrets");
  return connection;
}

/** What is wrong with the flags rather than with the network, so that waiting will not mend it. */
function mistakeIn(error: unknown): Error | undefined {
  if (error instanceof ApiError && error.reason === "Unauthorized")
    return new Error("the server does not know this token, or it has ended; make one with drover token create");
  if (error instanceof ApiError) return error.reason === "Forbidden" ? error : undefined;
  const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  if (cause instanceof WrongServerError) return error as Error;
  if (!/SELF_SIGNED|UNABLE_TO_VERIFY|ALTNAME/.test(cause?.code ?? "")) return undefined;
  return new Error(`${message}; use a token from drover token create, or pass --ca`);
}

async function run(options: AgentOptions, { environment, stopping, onStop }: Daemon): Promise<void> {
  const { data: host, error } = objectName.safeParse(options.name);
  if (error) throw new Error(`--name ${error.issues[0]?.message}`);
  let connection = await connectionFrom(options);
  let transport = new Transport(connection);
  const data = await makeDataFolder(options.data, "drover-agent");
  const memory = new HostFile(data, host);
  onStop(() => memory.close());
  transport.learn(memory.recall("servers"));
  let dialledFrom: string | undefined;
  const agent = new Agent(
    environment,
    driversIn(data, environment, options, () => dialledFrom),
  );
  onStop(() => agent.stop());
  // Looking at the guests takes up their upkeep, such as DHCP, even if the server cannot be reached.
  await agent.hello();
  const signal = await new Promise((resolve, reject) => {
    stopping.then(resolve);
    const uplink = new Uplink(environment, agent, {
      host,
      memory,
      async dial(path) {
        // The files of the token and the certificate may be replaced at any time, and be empty for a moment.
        const present = await connectionFrom(options).catch(() => connection);
        if (!sameJson(present, connection)) {
          [connection, transport] = [present, new Transport(present)];
          transport.learn(memory.recall("servers"));
        }
        const socket = await dialHalfOpen(transport, path).catch(async (failure) => {
          if (mistakeIn(failure) && memory.claim().seen > 0) await knock(urlsIn(connection.server), host);
          throw failure;
        });
        dialledFrom = socket.localAddress;
        return socket;
      },
      onServers(urls) {
        memory.remember("servers", urls.filter(isSafe));
        transport.learn(urls.filter(isSafe));
      },
      onJoinFailure(failure) {
        const mistake = mistakeIn(failure);
        if (mistake) reject(mistake);
      },
    });
    onStop(() => uplink.stop());
  });
  environment.log.info({ signal }, "stopping; guests keep running");
}

export function runAgent(options: AgentOptions): Promise<void> {
  return runDaemon(options.logLevel, (daemon) => run(options, daemon));
}
