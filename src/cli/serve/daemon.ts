// What the server and the agent share as processes: the log, the drivers, and stopping in order.

import { mkdir } from "node:fs/promises";
import path from "node:path";
import { pino } from "pino";
import type { Driver } from "../../drivers/driver.ts";
import { QemuDriver } from "../../drivers/qemu/driver.ts";
import { SimulatedDriver } from "../../drivers/simulated/driver.ts";
import { ipAddress } from "../../resources/field.ts";
import { isBridgeUse } from "../../resources/networking.ts";
import { systemClock } from "../../runtime/clock.ts";
import { tuneEngine } from "../../runtime/engine.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import { systemRandom } from "../../runtime/random.ts";
import { dataFolderAt } from "./data-folder.ts";
import type { HostOptions } from "./host-commands.ts";
import { volumeFoldersFrom } from "./volume-folders.ts";

const LONGEST_STOP_MS = 20_000;

export interface Daemon {
  environment: Environment;
  /** Resolves to the signal. */
  stopping: Promise<string>;
  onStop(stop: () => unknown): void;
}

export async function makeDataFolder(given: string | undefined, defaultName: string): Promise<string> {
  const data = dataFolderAt(given, defaultName);
  await mkdir(data, { recursive: true, mode: 0o700 });
  return data;
}

export function driversIn(
  data: string,
  environment: Environment,
  options: Partial<HostOptions>,
  ownAddress?: () => string | undefined,
): Record<string, Driver> {
  const imagesFolder = options.images && path.resolve(options.images);
  const { underlay, allowBridge: bridges } = options;
  if (underlay !== undefined && !ipAddress.safeParse(underlay).success)
    throw new Error("--underlay must be an IPv4 address");
  if (bridges?.every(isBridgeUse) === false)
    throw new Error("--allow-bridge takes names such as br0, or br0:20 for a VLAN");
  const networking = { underlay: underlay ? () => underlay : ownAddress, bridges };
  return {
    qemu: new QemuDriver({
      ...networking,
      environment,
      folder: path.join(data, "qemu"),
      imagesFolder,
      volumeFolders: volumeFoldersFrom(options.volumeFolder),
      accelerator: options.accel,
    }),
    simulated: new SimulatedDriver({
      environment,
      folder: path.join(data, "simulated"),
      isDefault: options.driver === "simulated",
    }),
  };
}

/** Whatever has started is stopped in reverse order, also if a later part fails to start. */
export async function runDaemon(logLevel: string, run: (daemon: Daemon) => Promise<void>): Promise<void> {
  tuneEngine();
  const log = pino(
    {
      level: logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    process.stderr,
  );
  const stopping = new Promise<string>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, resolve);
  });
  process.on("uncaughtException", (error) => {
    log.error({ cause: messageOf(error), stack: error.stack }, "crashed; guests keep running");
    process.exit(1);
  });
  const stops: Array<() => unknown> = [];
  try {
    const environment = { clock: systemClock, random: systemRandom, log };
    await run({ environment, stopping, onStop: (stop) => stops.unshift(stop) });
  } finally {
    // Being killed is safe at any instant, so nothing is worth waiting long for.
    setTimeout(() => {
      log.error({}, "did not stop in time; exiting all the same");
      process.exit(1);
    }, LONGEST_STOP_MS).unref();
    for (const stop of stops) {
      try {
        await stop();
      } catch (error) {
        log.error({ cause: messageOf(error) }, "a part did not stop cleanly");
      }
    }
  }
  // A step that a driver is in the middle of, such as waiting for a guest to shut down, is taken up at the next start.
  process.exit(0);
}
