// The server's end of the link: one session for each connected host, woken by the changes that concern it.

import type { Duplex } from "node:stream";
import { ApiError } from "../../resources/api.ts";
import { type Hello, type HostEnd, SERVER_HOST, type ServerEnd } from "../../resources/link.ts";
import { describeRef, keyOf, parseId, type Resource, refOf } from "../../resources/object.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { StreamTarget } from "../../resources/vm.ts";
import type { Claim } from "../../resources/wire.ts";
import type { Environment } from "../../runtime/environment.ts";
import type { Store } from "../../store/store.ts";
import type { Change } from "../../store/view.ts";
import { hostOf, type StoredPool } from "../capacity.ts";
import { hostToTell } from "../cloud/gate.ts";
import { Clusters, type StoredCluster } from "../cloud/tables.ts";
import { type Context, isRedeclared } from "../controller.ts";
import { machinesWithNewPolicy } from "../drift/policy.ts";
import { rebindPools } from "../hosts/home.ts";
import { beginRecovery, endsHold, isKnownLost, Recoveries, type Recovery } from "../hosts/recovery.ts";
import { hasPlacedNothing, rollCallIn } from "../hosts/roll-call.ts";
import { changedImagePool } from "../image.ts";
import { followForgottenMoves } from "../moves/forgotten.ts";
import { leftoversByHost } from "../moves/leftovers.ts";
import { Relay } from "../moves/relay.ts";
import { changesPeers } from "../networks/overlay.ts";
import {
  activePlacement,
  type Host,
  Hosts,
  Images,
  type Leftover,
  Leftovers,
  Machines,
  type StoredMachine,
  type StoredVolume,
  type Stray,
  Strays,
  Volumes,
} from "../tables.ts";
import { TrashEntries, type TrashEntry } from "../trash/entries.ts";
import { hasNewStrays, recordHello } from "./inventory.ts";
import { removalOf } from "./orders.ts";
import { Session } from "./session.ts";

export class Link {
  readonly #store: Store;
  readonly #context: Context;
  readonly #sessions = new Map<string, Session>();
  /** The hosts that have said hello since the store was opened. */
  readonly #heard = new Set<string>();
  readonly #openedAt: number;
  readonly #relay: Relay;

  constructor(environment: Environment, store: Store) {
    this.#store = store;
    this.#openedAt = store.durable.revision;
    this.#context = { ...environment, hints: new Map() };
    this.#relay = new Relay(this.#context, store, (host) => this.#sessions.get(host)?.hostEnd);
    store.onWrite((changes) => {
      for (const change of changes) this.#route(change);
    });
    store.onReload(() => {
      for (const session of this.#sessions.values()) session.resendAll();
    });
  }

  /** Takes a host's inventory, and only then gives it work. */
  async connect(host: string, hello: Hello, hostEnd: HostEnd, claim?: Claim): Promise<ServerEnd> {
    this.disconnect(host);
    this.#store.write((draft) => {
      const known = draft.get(Hosts, host);
      const hasMoved = followForgottenMoves(draft, host, hello, this.#context);
      // A host that was fenced may have what was given up meanwhile.
      const hasStrays = !known?.fenced && hasNewStrays(draft, host, hello);
      const isSign = hasMoved || hasStrays || (claim && this.#remembersMore(host, claim, known));
      this.#heard.add(host);
      if (isSign && !isKnownLost(draft)) beginRecovery(draft, this.#heard);
      recordHello(draft, host, hello, claim?.identity, this.#context.clock);
      if (!known && isKnownLost(draft)) rebindPools(draft, host, claim?.bindings ?? []);
    });
    const session = new Session(this.#context, this.#store, host, hostEnd, hello);
    this.#sessions.set(host, session);
    await this.#store.flushed();
    session.start();
    this.#relay.hostConnected(host);
    return session;
  }

  /**
   * Takes the word of a host that cannot sign in that it has served before. Anybody could say so, and so it counts only
   * while the store looks new, and can do no more than make it wait for the hosts that its pools name.
   */
  knocked(host: string): void {
    const { head } = this.#store;
    if (head.get(Hosts, host) || isKnownLost(head) || !(rollCallIn(head) || hasPlacedNothing(head))) return;
    this.#store.write((draft) => beginRecovery(draft, this.#heard));
    this.#context.log.warn({ host }, "a host that has served before cannot sign in; give its agent a new token");
  }

  disconnect(host: string): void {
    this.#sessions.get(host)?.close();
    this.#sessions.delete(host);
  }

  async openStream(machine: StoredMachine, target: StreamTarget): Promise<Duplex> {
    const placement = activePlacement(machine);
    const name = describeRef(refOf(machine));
    if (!placement || !machine.internal?.made) throw new ApiError("Conflict", `${name} has not started yet`);
    if (target.to !== "logs" && machine.internal.observed?.bootId === undefined)
      throw new ApiError("Conflict", `${name} is not running`);
    const session = this.#sessions.get(placement.host);
    if (!session) throw new ApiError("ServiceUnavailable", `the host of ${name} is not connected`);
    const driver = session.driverAt(placement);
    if (!driver) throw new ApiError("ServiceUnavailable", `the cloud of ${name} has not been heard from`);
    return session.hostEnd.openStream(driver, placement.vmId, target);
  }

  close(): void {
    this.#relay.close();
    for (const session of this.#sessions.values()) session.close();
  }

  /** Whether the host's data folder shows that this store is an empty or older one. */
  #remembersMore(host: string, { identity, seen }: Claim, known: Host | undefined): boolean {
    if (this.#heard.has(host)) return false;
    const isCopy = host === SERVER_HOST && known?.identity !== undefined && known.identity !== identity;
    return isCopy || seen > (known ? this.#openedAt : 0);
  }

  /** The machine's own vm may have been kept from starting beside another guest of its name. */
  #rivalGone(key: string): void {
    const machine = this.#store.head.get(Machines, key);
    this.#sessions.get((machine && activePlacement(machine)?.host) ?? "")?.machineChanged(key);
  }

  #route(change: Change): void {
    const { kind, key } = change;
    if (changesPeers(change)) for (const session of this.#sessions.values()) session.peersChanged();
    for (const machine of machinesWithNewPolicy(this.#store.head, change)) {
      for (const { host } of this.#store.head.get(Machines, machine)?.internal?.placements ?? [])
        this.#sessions.get(host)?.machineChanged(machine);
    }
    if (kind === Machines.kind) {
      const { before, after } = change as Change<StoredMachine>;
      if (before?.internal?.wanted === after?.internal?.wanted) return;
      for (const { host } of after?.internal?.placements ?? []) this.#sessions.get(host)?.machineChanged(key);
    } else if (kind === Volumes.kind) {
      const { before, after } = change as Change<StoredVolume>;
      const removal = removalOf(after);
      if (removal && !removalOf(before)) this.#sessions.get(removal.host)?.volumeChanged(key);
    } else if (kind === Clusters.kind) {
      this.#sessions.get(hostToTell(change as Change<StoredCluster>) ?? "")?.clusterChanged(key);
    } else if (kind === TrashEntries.kind) {
      const { before, after } = change as Change<TrashEntry>;
      if (after?.order && after.order !== before?.order) this.#sessions.get(after.host)?.trashChanged(key);
    } else if (kind === Leftovers.kind && change.after) {
      this.#sessions.get((change.after as Leftover).host)?.leftoverChanged(key);
    } else if (kind === Strays.kind && (change.before as Stray | undefined)?.vm?.size) {
      this.#rivalGone(keyOf(parseId((change.before as Stray).heir)));
    } else if (kind === Leftovers.kind && (change.before as Leftover).removal.trash) {
      this.#rivalGone(keyOf((change.before as Leftover).removal.tags));
    } else if (kind === Hosts.kind && (change.after as Host | undefined)?.fenced) {
      for (const { removal } of this.#store.head.find(leftoversByHost, key))
        if (removal.trash) this.#rivalGone(keyOf(removal.tags));
    } else if (kind === Images.kind && isRedeclared(change as Change<Resource>)) {
      for (const session of this.#sessions.values()) session.imagesChanged();
    } else if (kind === Recoveries.kind && endsHold(change as Change<Recovery>)) {
      for (const session of this.#sessions.values()) session.resendAll();
    } else if (kind === MachinePool.kind) {
      const pool = changedImagePool(change as Change<StoredPool>);
      if (pool) this.#sessions.get(hostOf(pool))?.imagesChanged();
    }
  }
}
