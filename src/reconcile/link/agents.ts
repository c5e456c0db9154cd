// Lets agents in: one at a time for each host name, and only the one that has the host's guests.
import type { Duplex } from "node:stream";
import { ApiError } from "../../resources/api.ts";
import type { ServerEnd } from "../../resources/link.ts";
import { sameJson } from "../../resources/same-json.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Store } from "../../store/store.ts";
import type { View } from "../../store/view.ts";
import { beginRollCall } from "../hosts/roll-call.ts";
import { machinesByHost } from "../indexes.ts";
import { Hosts } from "../tables.ts";
import { straysByHost } from "./inventory.ts";
import type { Link } from "./link.ts";
import { Liveness, type LivenessOptions } from "./liveness.ts";
import { type Greeting, RemoteHost } from "./remote-host.ts";

/** Another data folder would make the host's guests anew while the old ones may still run. */
function belongsToAnother(view: View, name: string, identity: string): boolean {
  const host = view.get(Hosts, name);
  if (!host?.identity || host.identity === identity || host.fenced) return false;
  return view.count(machinesByHost, name) + view.count(straysByHost, name) > 0;
}

export class Agents {
  readonly liveness: Liveness;
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #link: Link;
  readonly #graceMs: number;
  readonly #connected = new Map<string, { remote: RemoteHost; run: string }>();
  #stopped = false;
  #servers: string[] | undefined;

  constructor(environment: Environment, store: Store, link: Link, options: LivenessOptions) {
    this.#environment = environment;
    this.#store = store;
    this.#link = link;
    this.#graceMs = options.graceMs;
    beginRollCall(store.head, environment.clock, options.graceMs, () => this.#servers?.length ?? 0);
    // A host comes back only by way of a hello, which renews its inventory and all its orders.
    this.liveness = new Liveness(environment, store, options, (host) => this.#drop(host, "it has been silent"));
  }

  /** Serves a connection that has been shown to speak for this host. */
  accept(host: string, socket: Duplex): void {
    const remote: RemoteHost = new RemoteHost(this.#environment, socket, {
      graceMs: this.#graceMs,
      admit: (greeting) => this.#admit(host, remote, greeting),
      onBeat: () => this.liveness.heard(host),
      revision: () => this.#store.durable.revision,
    });
    remote.channel.closed.then((cause) => {
      const wasConnected = this.#connected.get(host)?.remote === remote;
      if (wasConnected) this.#drop(host, cause);
      else this.#environment.log.debug({ host, cause }, "a host's connection ended");
    });
  }

  dialledBack(host: string, stream: string, accept: () => Duplex): void {
    if (!this.#connected.get(host)?.remote.dialledBack(stream, accept))
      throw new ApiError("NotFound", "nobody waits for this stream");
  }

  /** Lets every agent know where else it can connect. */
  tellOfServers(urls: string[]): void {
    if (sameJson(urls, this.#servers)) return;
    this.#servers = urls;
    for (const { remote } of this.#connected.values()) remote.channel.send({ type: "servers", urls });
  }

  stop(): void {
    this.#stopped = true;
    this.liveness.stop();
    for (const host of this.#connected.keys()) this.#drop(host, "the server is stopping");
  }

  async #admit(host: string, remote: RemoteHost, { claim, run, hello }: Greeting): Promise<ServerEnd> {
    // The hello was under way when this server stopped leading, and the store may by now serve another term.
    if (this.#stopped) throw new Error("the server is stopping");
    const present = this.#connected.get(host);
    if (present && present.run !== run) throw new Error(`another agent is connected as ${host}`);
    if (belongsToAnother(this.#store.head, host, claim.identity)) {
      throw new Error(
        `the guests of ${host} are in another data folder; if none of them can be running, as after a reinstall, run drover fence ${host}`,
      );
    }
    this.#drop(host, "it has connected again");
    this.#connected.set(host, { remote, run });
    this.liveness.heard(host);
    if (this.#servers) remote.channel.send({ type: "servers", urls: this.#servers });
    const server = await this.#link.connect(host, hello, remote, claim);
    this.#environment.log.info({ host }, "a host connected");
    return server;
  }

  #drop(host: string, cause: string): void {
    const present = this.#connected.get(host);
    if (!present) return;
    this.#connected.delete(host);
    this.#link.disconnect(host);
    present.remote.channel.close(cause);
    this.#environment.log.info({ host, cause }, "a host disconnected");
  }
}
