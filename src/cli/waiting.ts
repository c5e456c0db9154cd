// Waits on watches until objects meet a goal, and says meanwhile what holds them up.
import ms from "ms";
import type { Client } from "../client/client.ts";
import { follow } from "../client/follow.ts";
import { standingOf } from "../resources/describe.ts";
import { duration } from "../resources/field.ts";
import { describeRef, keyOf, parseId, type Resource } from "../resources/object.ts";
import type { Goal } from "./goals.ts";
import { showProgress } from "./progress.ts";
import type { Selection } from "./selection.ts";
import { counted, oneLine } from "./terminal.ts";

const REASONS_SHOWN = 5;

export interface Wait extends Selection {
  goal: Goal;
}

export function parseTimeout(written: string): number {
  const { data, error } = duration(0).safeParse(written === "0" ? "0s" : written);
  if (error) throw new Error(`--timeout ${error.issues[0]?.message}`);
  return data;
}

/** Which of one kind's selected objects have yet to meet the goal. A change costs the same in any size of fleet. */
class Tracker {
  readonly #wait: Wait;
  readonly #named: Set<string> | undefined;
  readonly #unmet = new Set<string>();
  #objects: ReadonlyMap<string, Resource> | undefined;

  constructor(wait: Wait) {
    this.#wait = wait;
    this.#named = wait.names && new Set(wait.names.map(keyOf));
  }

  get isListed(): boolean {
    return this.#objects !== undefined;
  }

  /** A selection that matches nothing is not ready: its objects may be a push away. */
  get isMet(): boolean {
    if (!this.#objects || this.#unmet.size > 0) return false;
    return this.#objects.size > 0 || this.#wait.goal.isMet(undefined);
  }

  get selected(): Resource[] {
    return [...(this.#objects ?? [])].filter(([key]) => this.#named?.has(key) ?? true).map(([, object]) => object);
  }

  update(objects: ReadonlyMap<string, Resource>, changed: string[]): void {
    const keys = this.isListed ? changed : (this.#named ?? changed);
    this.#objects = objects;
    for (const key of keys) {
      const object = objects.get(key);
      const counts = this.#named ? this.#named.has(key) : object !== undefined;
      if (counts && !this.#wait.goal.isMet(object)) this.#unmet.add(key);
      else this.#unmet.delete(key);
    }
  }

  /** One line for each reason, naming the first object that it holds up. */
  reasons(): string[] {
    const { kind } = this.#wait;
    if (!this.#objects) return [`${kind.plural}: the server has not answered`];
    if (!this.isMet && this.#unmet.size === 0) return [`${kind.plural}: none match yet`];
    const groups = new Map<string, { key: string; others: number }>();
    for (const key of this.#unmet) {
      const standing = standingOf(this.#objects.get(key));
      const group = groups.get(standing);
      if (group) group.others++;
      else groups.set(standing, { key, others: 0 });
    }
    return [...groups].map(([standing, { key, others }]) => {
      const who = describeRef(parseId(`${kind.kind}/${key}`)) + (others > 0 ? ` and ${others} more` : "");
      return oneLine(`${who}: ${standing}`);
    });
  }
}

function reasonsOf(trackers: Tracker[]): string[] {
  const reasons = trackers.flatMap((tracker) => tracker.reasons());
  const hidden = reasons.splice(REASONS_SHOWN).length;
  return hidden > 0 ? [...reasons, counted(hidden, "other reason")] : reasons;
}

/** Resolves with the selected objects once all meet their goal at the same time. A timeout of 0 looks once. */
export async function waitFor(client: Client, waits: Wait[], timeoutMs: number): Promise<Resource[]> {
  const finished = new AbortController();
  const trackers: Tracker[] = [];
  const track = async (wait: Wait): Promise<void> => {
    const tracker = new Tracker(wait);
    trackers.push(tracker);
    for await (const { objects, changed } of follow(client, wait.kind, { ...wait.filter, signal: finished.signal })) {
      tracker.update(objects, changed);
      if (trackers.every((each) => (timeoutMs === 0 ? each.isListed : each.isMet))) return;
    }
  };
  const timer = timeoutMs > 0 ? setTimeout(() => finished.abort(), timeoutMs) : undefined;
  const stopProgress = showProgress(() =>
    reasonsOf(trackers)
      .map((reason) => `Waiting for ${reason}`)
      .join("\n"),
  );
  try {
    if (waits.length > 0) await Promise.race(waits.map(track));
  } catch (error) {
    if (!finished.signal.aborted) throw error;
  } finally {
    finished.abort();
    clearTimeout(timer);
    stopProgress();
  }
  if (trackers.every(({ isMet }) => isMet)) return trackers.flatMap(({ selected }) => selected);
  throw new Error(`timed out after ${ms(timeoutMs)} waiting for ${reasonsOf(trackers).join("; ")}`);
}

/** Follows a count of objects, so that nobody takes a simulation for running guests. */
export function simulatedNote(objects: Resource[]): string {
  const count = objects.filter(({ status }) => (status as { driver?: string }).driver === "simulated").length;
  return count > 0 ? ` (${counted(count, "simulated machine")})` : "";
}
