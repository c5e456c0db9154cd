import type { AddressInfo } from "node:net";
import path from "node:path";
import { Alerter } from "../../../sync/alerts/alerter.ts";
import { SyncEngine } from "../../../sync/engine.ts";
import { StatusSender } from "../../../sync/forge/status-sender.ts";
import { createApi } from "../../api/app.ts";
import { announceServer } from "../../client/connection.ts";
import { duration } from "../../resources/field.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { rangeOf } from "../../runtime/host-range.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { Store } from "../../store/store.ts";
import type { ServeOptions } from "./command.ts";
import { startControlPlane } from "./control-plane.ts";
import { type Daemon, driversIn, makeDataFolder, runDaemon } from "./daemon.ts";
import { adminToken, certificate, storeKey } from "./data-folder.ts";
import { declareDefaultSource, localPathsOf, sourceFromFlags } from "./default-source.ts";
import { fenceCommand } from "./fence-command.ts";
import { HostFile } from "./host-file.ts";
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

async function run(options: ServeOptions, { environment, stopping, onStop }: Daemon): Promise<void> {
  const { log } = environment;
  const { host, port } = parseListen(options.listen);
  const source = sourceFromFlags(options);
  const graceMs = parseGrace(options.poolGrace);
  const powerOff = options.fenceCommand ? fenceCommand(options.fenceCommand) : undefined;

  const data = await makeDataFolder(options.data, "drover");
  const key = await storeKey(data);
  const store = await Store.open(environment, new SqliteDatabase(path.join(data, "store.db")), key);
  onStop(() => store.close());

  tendStore(environment, store);

  const hostFile = new HostFile(data, SERVER_HOST);
  onStop(() => hostFile.close());
  const plane = await startControlPlane(environment, store, {
    drivers: driversIn(data, environment, options, () => host),
    memory: hostFile,
    restored: options.restored,
    graceMs,
    powerOff,
  });
  onStop(() => plane.stop());

  const alerter = new Alerter(environment, store);
  onStop(() => alerter.stop());

  const { writer, link, agents } = plane;
  const sync = new SyncEngine({
    environment,
    store,
    writer,
    folder: path.join(data, "sources"),
    localPaths: localPathsOf(options),
    ageKeyFile: options.ageKey && path.resolve(options.ageKey),
  });
  if (source) await declareDefaultSource(store, writer, source);
  sync.start();
  onStop(() => sync.stop());
  const statuses = new StatusSender(environment, store);
  onStop(() => statuses.stop());

  const tls = options.tls || rangeOf(host) !== "loopback" ? await certificate(data, host) : undefined;
  const api = createApi(
    { environment, store, writer, link, agents, alerter, sync, backlog: plane.backlog },
    { token: await adminToken(data), tls },
  );
  onStop(() => api.close());
  await api.listen({ host, port });
  const reachable = rangeOf(host) === "unspecified" ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host;
  const url = `${tls ? "https" : "http"}://${reachable}:${(api.server.address() as AddressInfo).port}`;
  try {
    onStop(announceServer(url, data));
  } catch (error) {
    log.warn({ cause: String(error) }, "clients on this machine will need DROVER_SERVER and DROVER_TOKEN");
  }
  log.info({ url, data }, "serving");
  log.info({ signal: await stopping }, "stopping; guests keep running");
}

export function serve(options: ServeOptions): Promise<void> {
  return runDaemon(options.logLevel, (daemon) => run(options, daemon));
}
