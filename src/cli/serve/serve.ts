import { mkdir } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { homedir } from "node:os";
import path from "node:path";
import ipaddr from "ipaddr.js";
import { pino } from "pino";
import { SyncEngine } from "../../../sync/engine.ts";
import { createApi } from "../../api/app.ts";
import { announceServer } from "../../client/connection.ts";
import { QemuDriver } from "../../drivers/qemu/driver.ts";
import { SimulatedDriver } from "../../drivers/simulated/driver.ts";
import { systemClock } from "../../runtime/clock.ts";
import type { Environment } from "../../runtime/environment.ts";
import { systemRandom } from "../../runtime/random.ts";
import { SqliteDatabase } from "../../store/sqlite.ts";
import { Store } from "../../store/store.ts";
import type { ServeOptions } from "./command.ts";
import { startControlPlane } from "./control-plane.ts";
import { adminToken, certificate, storeKey } from "./data-folder.ts";
import { declareDefaultSource, localPathsOf, sourceFromFlags } from "./default-source.ts";

function parseListen(listen: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(listen) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined || Number(port) > 65_535)
    throw new Error("--listen must be HOST:PORT, such as 127.0.0.1:7780");
  return { host, port: Number(port) };
}

function rangeOf(host: string): string | undefined {
  return host === "localhost" ? "loopback" : ipaddr.isValid(host) ? ipaddr.process(host).range() : undefined;
}

function stopSignal(): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, resolve);
  });
}

/** Runs until it is told to stop. Whatever has started is stopped in reverse order, also if a later part fails to start. */
async function run(options: ServeOptions, onStop: (stop: () => unknown) => void): Promise<void> {
  const { host, port } = parseListen(options.listen);
  const source = sourceFromFlags(options);
  const data = path.resolve(
    options.data ?? path.join(process.env.XDG_DATA_HOME || path.join(homedir(), ".local", "share"), "drover"),
  );
  const log = pino(
    {
      level: options.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  const environment: Environment = { clock: systemClock, random: systemRandom, log };
  const stopping = stopSignal();

  await mkdir(data, { recursive: true, mode: 0o700 });
  const key = await storeKey(data);
  const store = await Store.open(environment, new SqliteDatabase(path.join(data, "store.db")), key);
  onStop(() => store.close());

  const imagesFolder = options.images && path.resolve(options.images);
  const plane = await startControlPlane(environment, store, {
    qemu: new QemuDriver({ environment, folder: path.join(data, "qemu"), imagesFolder, accelerator: options.accel }),
    simulated: new SimulatedDriver({ environment, folder: path.join(data, "simulated") }),
  });
  onStop(() => plane.stop());

  const { writer, link } = plane;
  const sync = new SyncEngine({
    environment,
    store,
    writer,
    folder: path.join(data, "sources"),
    localPaths: localPathsOf(options),
  });
  await declareDefaultSource(store, writer, source);
  sync.start();
  onStop(() => sync.stop());

  const tls = options.tls || rangeOf(host) !== "loopback" ? await certificate(data, host) : undefined;
  const api = createApi({ environment, store, writer, link, sync }, { token: await adminToken(data), tls });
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

export async function serve(options: ServeOptions): Promise<void> {
  const stops: Array<() => unknown> = [];
  try {
    await run(options, (stop) => stops.unshift(stop));
  } finally {
    for (const stop of stops) await stop();
  }
  // A step that a driver is in the middle of, such as waiting for a guest to shut down, is taken up at the next start.
  process.exit(0);
}
