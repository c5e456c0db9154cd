import type { AddressInfo } from "node:net";
import path from "node:path";
import { createApi } from "../../api/app.ts";
import { announceServer } from "../../client/connection.ts";
import { duration } from "../../resources/field.ts";
import { paceCollections } from "../../runtime/engine.ts";
import { rangeOf } from "../../runtime/host-range.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { Store } from "../../store/store.ts";
import { ServerCertificate } from "./certificate.ts";
import type { ServeOptions } from "./command.ts";
import { type Daemon, makeDataFolder, runDaemon } from "./daemon.ts";
import { adminToken, STORE_FILE, saveAddress, saveAdminToken, storeKey } from "./data-folder.ts";
import { sourceFromFlags } from "./default-source.ts";
import { fenceCommand } from "./fence-command.ts";
import { leadAlone, leadWith } from "./leader.ts";
import { parsePublicUrl } from "./public-url.ts";
import { advertisedUrl } from "./shared/address.ts";
import { logStore } from "./store-log.ts";
import { tendStore } from "./tend-store.ts";

const LEAST_GRACE_MS = 100;

function parseListen(listen: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(listen) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined || Number(port) > 65_535)
    throw new Error("--listen must be HOST:PORT, such as 127.0.0.1:7780");
  return { host, port: Number(port) };
}

function parseGrace(written: string): number {
  const { data, error } = duration(LEAST_GRACE_MS).safeParse(written);
  if (error) throw new Error(`--pool-grace ${error.issues[0]?.message}`);
  return data;
}

function asInUrl(host: string): string {
  return host.includes(":") ? `[${host}]` : host;
}

async function run(options: ServeOptions, daemon: Daemon): Promise<void> {
  const { environment, stopping, onStop } = daemon;
  paceCollections();
  const { log } = environment;
  const { host, port } = parseListen(options.listen);
  const source = sourceFromFlags(options);
  const graceMs = parseGrace(options.poolGrace);
  const powerOff = options.fenceCommand ? fenceCommand(options.fenceCommand) : undefined;
  let dashboardUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  const { database: databaseUrl } = options;
  if (databaseUrl === undefined && options.advertise) throw new Error("--advertise needs --database");

  const data = await makeDataFolder(options.data, "drover");
  const keys = await storeKey(data, databaseUrl !== undefined);
  const shared =
    databaseUrl === undefined
      ? undefined
      : await (await import("./shared/server.ts")).SharedServer.join(daemon, {
          options,
          databaseUrl,
          data,
          host,
          keys,
        });
  const store = shared?.store ?? (await Store.open(environment, new SqliteDatabase(path.join(data, STORE_FILE)), keys));
  if (!shared) onStop(() => store.close());

  logStore(log, store);
  if (!shared) await tendStore(environment, store, data);

  const lead = leadWith(environment, store, {
    options,
    data,
    source,
    graceMs,
    powerOff,
    dashboardUrl: () => dashboardUrl,
  });
  const leaderParts = shared?.parts ?? (await leadAlone(daemon, store, lead, { options, data, host }));
  const parts = { environment, store, ...leaderParts };

  const usesTls = options.tls || options.tlsCert || options.tlsKey || rangeOf(host) !== "loopback";
  let certificate: ServerCertificate | undefined;
  const tlsOnDemand = async (): Promise<ServerCertificate> =>
    (certificate = await ServerCertificate.open(environment, data, host, options));
  const tls = usesTls ? await tlsOnDemand() : undefined;
  onStop(() => certificate?.stop());
  const keeper = shared?.tokenKeeper ?? { save: (token: string) => saveAdminToken(data, token) };
  const api = createApi(parts, { token: await adminToken(data), keeper, tls, tlsOnDemand, front: shared?.front });
  onStop(() => api.close());
  await api.listen({ host, port });
  const { address, port: boundPort } = api.server.address() as AddressInfo;
  const reachable = rangeOf(host) === "unspecified" ? "127.0.0.1" : asInUrl(host);
  const url = `${tls ? "https" : "http"}://${reachable}:${boundPort}`;
  dashboardUrl ??= advertisedUrl(options.advertise, host, url);
  await shared?.stand(lead, url, () => tls?.pair.cert);
  try {
    // Of the addresses that localhost stands for, only the first answers TLS on a plain port.
    const exact = tls ? url : url.replace("localhost", asInUrl(address));
    await saveAddress(data, { url: exact, certificateFile: options.tlsCert && tls?.file });
    onStop(announceServer(url, data, tls?.file));
  } catch (error) {
    log.warn({ cause: String(error) }, "clients on this machine will need DROVER_SERVER and DROVER_TOKEN");
  }
  log.info({ url, data }, "serving");
  log.info({ signal: await stopping }, "stopping; guests keep running");
}

export function serve(options: ServeOptions): Promise<void> {
  return runDaemon(options.logLevel, (daemon) => run(options, daemon));
}
