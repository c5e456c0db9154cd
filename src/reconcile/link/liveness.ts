// Judges which hosts are silent or lost. Silence is counted in ticks of one timer and kept in memory, so neither the
// server's downtime nor a stall of its event loop counts against a host, and a heartbeat is no write.
import { ApiError } from "../../resources/api.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { MachinePool } from "../../resources/registry.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import { recordDeed } from "../../store/audit.ts";
import type { Store } from "../../store/store.ts";
import { poolsByHost } from "../capacity.ts";
import { recoveryIn } from "../hosts/recovery.ts";
import { isMassOutage, markFenced, markSilent } from "../hosts/silence.ts";
import { type Host, Hosts } from "../tables.ts";

const TICKS_PER_GRACE = 10;
const LOST_AFTER_TICKS = 6 * TICKS_PER_GRACE;

export interface LivenessOptions {
  graceMs: number;
  /** The operator's way to cut a lost host's power. It resolves only if that is certain. */
  powerOff?(host: string): Promise<void>;
}

/** One stretch of silence. */
interface Spell {
  ticks: number;
  /** The tick at which the host may next be powered off. */
  powerOffAt?: number;
}

export class Liveness {
  readonly #environment: Environment;
  readonly #store: Store;
  readonly #options: LivenessOptions;
  readonly #onSilent: (host: string) => void;
  readonly #spells = new Map<string, Spell>();
  #recoveredTicks = 0;
  #cancelTick: (() => void) | undefined;
  #stopped = false;

  constructor(environment: Environment, store: Store, options: LivenessOptions, onSilent: (host: string) => void) {
    this.#environment = environment;
    this.#store = store;
    this.#options = options;
    this.#onSilent = onSilent;
    this.#tickLater();
  }

  heard(host: string): void {
    this.#spells.delete(host);
    this.#tickLater();
  }

  /** Records the operator's word that nothing runs on the host. `by` is for a word that comes by no request. */
  async fence(name: string, by?: string): Promise<void> {
    const { head } = this.#store;
    const host = head.get(Hosts, name);
    if (!host && head.count(poolsByHost, name) === 0) throw new ApiError("NotFound", `there is no host ${name}`);
    if (host && !host.silence && !host.unheard) {
      throw new ApiError(
        "Conflict",
        `host ${name} has reported within the grace period, so its guests may be running; power it off and wait until drover get hosts shows it Silent`,
      );
    }
    const { clock } = this.#environment;
    this.#store.write((draft) => {
      markFenced(draft, name, clock);
      if (by) recordDeed(draft, clock, "admin", { by, action: "fence", object: `Host/${name}`, detail: "" });
    });
    await this.#store.flushed();
    this.#environment.log.warn({ host: name }, "a host was fenced");
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelTick?.();
  }

  #tickLater(): void {
    if (this.#stopped) return;
    this.#cancelTick ??= this.#environment.clock.after(this.#options.graceMs / TICKS_PER_GRACE, () =>
      this.#store.whenFree(() => {
        this.#cancelTick = undefined;
        if (this.#stopped) return;
        const { head, writable } = this.#store;
        const watched = [...head.all(Hosts)].filter(({ metadata, fenced }) => metadata.name !== SERVER_HOST && !fenced);
        if (watched.length === 0 && !recoveryIn(head) && writable) return;
        this.#tickLater();
        // No host can be let in while the store takes no writes, so that time is the server's own downtime.
        if (!writable) return;
        this.#judge(watched);
        this.#endRecovery();
      }),
    );
  }

  #judge(hosts: Host[]): void {
    const silent: Array<[Host, Spell]> = [];
    for (const host of hosts) {
      const spell = this.#spells.get(host.metadata.name) ?? { ticks: 0 };
      this.#spells.set(host.metadata.name, spell);
      if (++spell.ticks > TICKS_PER_GRACE) silent.push([host.silence ? host : this.#mark(host, "Silent"), spell]);
    }
    const braked = silent.length > 0 && isMassOutage(this.#store.head);
    for (const [host, spell] of silent) {
      // Hosts return from an outage one by one, so the last of them get a full grace period once the brake is off.
      if (braked) spell.ticks = Math.min(spell.ticks, LOST_AFTER_TICKS - TICKS_PER_GRACE);
      if (spell.ticks <= LOST_AFTER_TICKS) continue;
      if (host.silence !== "Lost") this.#mark(host, "Lost");
      void this.#powerOff(host.metadata.name, spell);
    }
  }

  #mark(host: Host, silence: "Silent" | "Lost"): Host {
    const { name } = host.metadata;
    this.#environment.log.warn({ host: name }, `a host is ${silence.toLowerCase()}`);
    this.#onSilent(name);
    return this.#store.write((draft) => markSilent(draft, host, silence, this.#environment.clock));
  }

  async #powerOff(host: string, spell: Spell): Promise<void> {
    const { powerOff } = this.#options;
    if (!powerOff || spell.ticks < (spell.powerOffAt ?? 0) || this.#store.head.count(poolsByHost, host) === 0) return;
    spell.powerOffAt = Number.POSITIVE_INFINITY;
    try {
      // A leader that was deposed while it stood still finds out here, before it cuts off a host that serves another.
      await this.#store.flushed();
      if (this.#spells.get(host) !== spell) return;
      await powerOff(host);
      // A host that has reported meanwhile may be running its guests again.
      if (this.#spells.get(host) === spell && !this.#stopped) await this.fence(host, "the fencing command");
    } catch (error) {
      this.#environment.log.error({ host, cause: messageOf(error) }, "the fencing command failed");
      spell.powerOffAt = spell.ticks + TICKS_PER_GRACE;
    }
  }

  /** Pools may be declared again one at a time, so the store stays wary for a while after the last host has reported. */
  #endRecovery(): void {
    const { head } = this.#store;
    const recovery = recoveryIn(head);
    const isQuiet = recovery?.holds === false && head.size(MachinePool) > 0;
    this.#recoveredTicks = isQuiet ? this.#recoveredTicks + 1 : 0;
    if (recovery && this.#recoveredTicks > LOST_AFTER_TICKS) this.#store.write((draft) => draft.delete(recovery));
  }
}
