import type { Alerter } from "../../sync/alerts/alerter.ts";
import type { SyncEngine } from "../../sync/engine.ts";
import type { Writer } from "../apply/writer.ts";
import type { Agents } from "../reconcile/link/agents.ts";
import type { Link } from "../reconcile/link/link.ts";
import type { Environment } from "../runtime/environment.ts";
import type { Store } from "../store/store.ts";

/** What the routes are served from. */
export interface Parts {
  environment: Environment;
  store: Store;
  writer: Writer;
  link: Link;
  agents: Agents;
  sync: Pick<SyncEngine, "syncNow" | "approve" | "plan" | "rollback" | "lineOf">;
  /** How much work waits for the controllers. */
  backlog?(): number;
  alerter: Pick<Alerter, "test">;
}
