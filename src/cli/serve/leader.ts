// What a server runs while it leads.
import path from "node:path";
import { Alerter } from "../../../sync/alerts/alerter.ts";
import { SyncEngine } from "../../../sync/engine.ts";
import { StatusSender } from "../../../sync/forge/status-sender.ts";
import type { Parts } from "../../api/parts.ts";
import { hasBeenShared, settleOwnHome } from "../../reconcile/hosts/home-change.ts";
import type { LivenessOptions } from "../../reconcile/link/liveness.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import type { Store } from "../../store/store.ts";
import type { ServeOptions } from "./command.ts";
import { type OwnHost, startControlPlane } from "./control-plane.ts";
import { type Daemon, driversIn } from "./daemon.ts";
import { declareDefaultSource, localPathsOf, type sourceFromFlags } from "./default-source.ts";
import { HostFile } from "./host-file.ts";

/** What only a leader has. A server on its own always leads. */
export type LeaderParts = Omit<Parts, "environment" | "store">;

/** Starts all that a leader runs. Flags that concern the start of the process count only `isAtStart`. */
export type Lead = (ownHost: OwnHost, onEnd: Daemon["onStop"], isAtStart: boolean) => Promise<LeaderParts>;

interface Settings extends Pick<LivenessOptions, "graceMs" | "powerOff"> {
  options: ServeOptions;
  data: string;
  source: ReturnType<typeof sourceFromFlags>;
  /** It may be unknown until the server listens. */
  dashboardUrl(): string | undefined;
}

export function leadWith(environment: Environment, store: Store, settings: Settings): Lead {
  const { log } = environment;
  const { options, data, source, graceMs, powerOff, dashboardUrl } = settings;
  return async (ownHost, onEnd, isAtStart) => {
    const restored = isAtStart && options.restored;
    const plane = await startControlPlane(environment, store, { ...ownHost, restored, graceMs, powerOff });
    onEnd(() => plane.stop());

    const alerter = new Alerter(environment, store, undefined, dashboardUrl);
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
}

/** For the life of the process. The store may have been a shared one before. */
export async function leadAlone(
  { environment, onStop }: Daemon,
  store: Store,
  lead: Lead,
  { options, data, host }: Pick<Settings, "options" | "data"> & { host: string },
): Promise<LeaderParts> {
  const memory = new HostFile(data, SERVER_HOST);
  onStop(() => memory.close());
  if (hasBeenShared(store.head)) {
    await (await import("./shared/simulated-fleet.ts")).saveSimulatedFleet(store.head, data, environment.clock);
    (await import("./shared/credentials.ts")).forgetCredentials(store);
  }
  store.write((draft) => settleOwnHome(draft, memory.claim().identity));
  return lead({ drivers: driversIn(data, environment, options, () => host), memory }, onStop, true);
}
