// Wires store, controllers, link and the server's own agent together. Tests run this on a simulated clock and disk.
import { Agent } from "../../agent/agent.ts";
import { Writer } from "../../apply/writer.ts";
import type { Driver } from "../../drivers/driver.ts";
import { CONTROLLERS } from "../../reconcile/controllers.ts";
import { Link } from "../../reconcile/link/link.ts";
import { type ReconcileHooks, Reconciler } from "../../reconcile/reconciler.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Store } from "../../store/store.ts";

export interface ControlPlane {
  writer: Writer;
  link: Link;
  stop(): Promise<void>;
}

export async function startControlPlane(
  environment: Environment,
  store: Store,
  drivers: Record<string, Driver>,
  hooks?: ReconcileHooks,
): Promise<ControlPlane> {
  const link = new Link(environment, store);
  const agent = new Agent(environment, drivers);
  // The inventory comes first, so that nothing is started beside a guest that the store has forgotten.
  agent.connect(await link.connect(SERVER_HOST, await agent.hello(), agent));
  const reconciler = new Reconciler(environment, store, CONTROLLERS, hooks);
  store.onReload(() => void reconciler.resync());
  await reconciler.resync();
  return {
    writer: new Writer(environment, store),
    link,
    async stop(): Promise<void> {
      reconciler.stop();
      link.close();
      await agent.stop();
    },
  };
}
