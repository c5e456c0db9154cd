// Wires store, controllers, link and the server's own agent together. Tests run this on a simulated clock and disk.

import { Agent } from "../../agent/agent.ts";
import type { HostMemory } from "../../agent/uplink.ts";
import { Writer } from "../../apply/writer.ts";
import type { OpenCluster } from "../../drivers/cluster-driver.ts";
import type { Driver } from "../../drivers/driver.ts";
import { CONTROLLERS } from "../../reconcile/controllers.ts";
import { beginRecovery } from "../../reconcile/hosts/recovery.ts";
import { Agents } from "../../reconcile/link/agents.ts";
import { Link } from "../../reconcile/link/link.ts";
import type { LivenessOptions } from "../../reconcile/link/liveness.ts";
import { type ReconcileHooks, Reconciler } from "../../reconcile/reconciler.ts";
import { Machines } from "../../reconcile/tables.ts";
import { type HostEnd, SERVER_HOST } from "../../resources/link.ts";
import { DEFAULT_GRACE_MS } from "../../resources/wire.ts";
import type { Environment } from "../../runtime/environment.ts";
import { packLooseEvents } from "../../store/events.ts";
import type { Store } from "../../store/store.ts";

export interface ControlPlane {
  writer: Writer;
  link: Link;
  agents: Agents;
  backlog(): number;
  stop(): Promise<void>;
}

/** The host of pools that name none. */
export interface OwnHost {
  drivers: Record<string, Driver>;
  clouds?: Record<string, OpenCluster>;
  memory?: HostMemory;
  /** Whether its orders still stand, where another server could take over. */
  mandate?(): boolean;
}

interface ControlPlaneOptions extends OwnHost, Partial<LivenessOptions> {
  /** The operator knows that the store is an empty or older one. */
  restored?: boolean;
  hooks?: ReconcileHooks;
}

export async function startControlPlane(
  environment: Environment,
  store: Store,
  { drivers, clouds, memory, mandate, restored, hooks, graceMs = DEFAULT_GRACE_MS, powerOff }: ControlPlaneOptions,
): Promise<ControlPlane> {
  store.write(packLooseEvents);
  const link = new Link(environment, store);
  const agent = new Agent(environment, drivers, clouds);
  const ownHost: HostEnd = {
    send(orders) {
      memory?.note?.(orders);
      agent.send(orders);
    },
    openStream: (...request) => agent.openStream(...request),
  };
  if (restored) store.write((draft) => beginRecovery(draft, new Set()));
  // The inventory comes first, so that nothing is started beside a guest that the store has forgotten.
  agent.connect(await link.connect(SERVER_HOST, await agent.hello(), ownHost, memory?.claim()), mandate);
  memory?.saw(store.durable.revision);
  const unwatch = store.durable.watch(Machines, () => memory?.saw(store.durable.revision));
  const reconciler = new Reconciler(environment, store, CONTROLLERS, hooks);
  store.onReload(() => void reconciler.resync());
  void reconciler.resync();
  const agents = new Agents(environment, store, link, { graceMs, powerOff });
  return {
    writer: new Writer(environment, store),
    link,
    agents,
    backlog: () => reconciler.backlog,
    async stop(): Promise<void> {
      reconciler.stop();
      unwatch();
      agents.stop();
      link.close();
      await agent.stop();
    },
  };
}
