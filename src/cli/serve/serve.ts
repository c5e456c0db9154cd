import type { AddressInfo } from "node:net";
import path from "node:path";
import { Alerter } from "../../../sync/alerts/alerter.ts";
import { SyncEngine } from "../../../sync/engine.ts";
import { StatusSender } from "../../../sync/forge/status-sender.ts";
import { createApi } from "../../api/app.ts";
import type { Parts } from "../../api/parts.ts";
import { announceServer } from "../../client/connection.ts";
import { hasBeenShared, settleOwnHome } from "../../reconcile/hosts/home.ts";
import { duration } from "../../resources/field.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { rangeOf } from "../../runtime/host-range.ts";
import { messageOf } from "../../runtime/log.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { Store } from "../../store/store.ts";
import { ServerCertificate } from "./certificate.ts";
import type { ServeOptions } from "./command.ts";
import { type OwnHost, startControlPlane } from "./control-plane.ts";
import { type Daemon, driversIn, makeDataFolder, runDaemon } from "./daemon.ts";
import { adminToken, saveAddress, saveAdminToken, storeKey } from "./data-folder.ts";
import { declareDefaultSource, localPathsOf, sourceFromFlags } from "./default-source.ts";
import { fenceCommand } from "./fence-command.ts";
import { HostFile } from "./host-file.ts";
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

/** What only a leader has. A server on its own always leads. */
export type LeaderParts = Omit<Parts, "environment" | "store">;

/** Starts all that a leader runs. Flags that concern the start of the process count only `isAtStart`. */
export type Lead = (ownHost: OwnHost, onEnd: Daemon["onStop"], isAtStart: boolean) => Promise<LeaderParts>;

async function run(options: ServeOptions, daemon: Daemon): Promise<void> {
  const { environment, stopping, onStop } = daemon;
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
  const store = shared?.store ?? (await Store.open(environment, new SqliteDatabase(path.join(data, "store.db")), keys));
  if (!shared) onStop(() => store.close());

  logStore(log, store);
  if (!shared) await tendStore(environment, store, data);

  const lead: Lead = async (ownHost, onEnd, isAtStart) => {
    const restored = isAtStart && options.restored;
    const plane = await startControlPlane(environment, store, { ...ownHost, restored, graceMs, powerOff });
    onEnd(() => plane.stop());

    const alerter = new Alerter(environment, store, undefined, () => dashboardUrl);
    onEnd(() => alerter.stop());

    const { writer, link, agents } = plane;
    const sync = new SyncEngine({
      environment,
      store,
      writer,
      folder: path.join(data, "sources"),
      localPaths: localPathsOf(options),
      ageKeyFile: options.ageKey && path.resolve(options.ageKey),
    });
    if (source) {
      await declareDefaultSource(store, writer, source).catch((error) => {
        // Flags that no longer fit must not keep a server from taking over.
        if (isAtStart) throw error;
        log.error({ cause: messageOf(error) }, "the Source named default stays as it is");
      });
    }
    sync.start();
    onEnd(() => sync.stop());
    const statuses = new StatusSender(environment, store);
    onEnd(() => statuses.stop());
    return { writer, link, agents, alerter, sync, backlog: plane.backlog };
  };

  const leadAlone = async (): Promise<LeaderParts> => {
    const memory = new HostFile(data, SERVER_HOST);
    onStop(() => memory.close());
    if (hasBeenShared(store.head)) {
      await (await import("./shared/simulated-fleet.ts")).saveSimulatedFleet(store.head, data, environment.clock);
      (await import("./shared/credentials.ts")).forgetCredentials(store);
    }
    store.write((draft) => settleOwnHome(draft, memory.claim().identity));
    return lead({ drivers: driversIn(data, environment, options, () => host), memory }, onStop, true);
  };
  const parts = { environment, store, ...(shared?.parts ?? (await leadAlone())) };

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
  const reachable = rangeOf(host) === "unspecified" ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host;
  const url = `${tls ? "https" : "http"}://${reachable}:${(api.server.address() as AddressInfo).port}`;
  dashboardUrl ??= advertisedUrl(options.advertise, host, url);
  await shared?.stand(lead, url, () => tls?.pair.cert);
  try {
    // Of the addresses that localhost stands for, only the first answers TLS on a plain port.
    const { address } = api.server.address() as AddressInfo;
    const exact = tls ? url : url.replace("localhost", address.includes(":") ? `[${address}]` : address);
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
