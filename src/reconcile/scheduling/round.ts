// One run of the scheduler: machines that have waited go first, oldest first; then new ones, largest first.
import { Heap } from "heap-js";
import { describeRef, refOf } from "../../resources/object.ts";
import { type Constraints, objection, type Pool } from "../../scheduler/constraints.ts";
import { roomFor } from "../../scheduler/room.ts";
import type { Draft } from "../../store/view.ts";
import { BATCH_SIZE, type Context } from "../controller.ts";
import { Machines, type StoredMachine } from "../tables.ts";
import { constraintsOf, waiting } from "./demand.ts";
import type { Desk } from "./desk.ts";
import { grant, reasonGiven, refuse } from "./outcomes.ts";
import { prospectOn, reserve, reservedBy, reserverOf, withReserved } from "./reservations.ts";

/** How many pools one run may look at before it lets other work in. */
const MOST_EFFORT = 50_000;
/** When more pools than this have changed, asking each line about each of them costs more than a ranking. */
const MOST_OPENED = 64;
/** A reason whose counts alone have changed is rewritten on so many machines, lest each new pool rewrite them all. */
const MOST_RECOUNTED = 50;

interface Line {
  term: string;
  keys: Iterator<string>;
  head: StoredMachine;
  constraints: Constraints;
}

function largestFirst({ constraints: { needs: one } }: Line, { constraints: { needs: other } }: Line): number {
  const resources = Object.keys(other).length - Object.keys(one).length;
  return resources || (other.memory ?? 0) - (one.memory ?? 0) || (other.cpu ?? 0) - (one.cpu ?? 0);
}

function oldestFirst(one: Line, other: Line): number {
  const [made, otherMade] = [one.head.metadata.creationTimestamp, other.head.metadata.creationTimestamp];
  return made === otherMade ? largestFirst(one, other) : made < otherMade ? -1 : 1;
}

function admits(pool: Pool | undefined, constraints: Constraints): boolean {
  return !!pool && objection(constraints, pool) === undefined && roomFor(constraints.needs, pool.budgets).count > 0;
}

/** Such a machine may be let onto one pool by a change to another: a domain that fills or goes, or its volume's pool. */
function dependsOnOtherPools({ spread, volumes }: Constraints): boolean {
  return spread?.hard === true || volumes.length > 0;
}

function causesIn(reason: string | undefined): string | undefined {
  return reason?.replace(/\d+ /g, "").split(/[:,] /).sort().join();
}

export class Round {
  readonly #draft: Draft;
  readonly #desk: Desk;
  readonly #context: Context;
  #written = 0;

  constructor(draft: Draft, desk: Desk, context: Context) {
    this.#draft = draft;
    this.#desk = desk;
    this.#context = context;
  }

  /** Returns whether all is done. */
  run(): boolean {
    this.#desk.refresh();
    this.#desk.fleet.effort = 0;
    return this.#serveReservers() && this.#serveRefused() && this.#serveFresh() && this.#explainRefused();
  }

  get #spent(): boolean {
    return this.#written >= BATCH_SIZE || this.#desk.fleet.effort >= MOST_EFFORT;
  }

  /** Ends a reservation that has come good, by placing its machine, and one that has no prospect left. */
  #serveReservers(): boolean {
    for (const name of [...this.#desk.opened]) {
      const machine = reserverOf(this.#draft, name);
      if (!machine) continue;
      const constraints = constraintsOf(this.#draft, machine);
      const prospect = prospectOn(this.#draft, name, constraints);
      if (prospect > 0 && prospect < 1) continue;
      if (this.#spent) return false;
      const kept = prospect > 0 ? [] : reservedBy(machine).filter(({ pool }) => pool !== name);
      const released = this.#draft.put(withReserved(machine, kept.length > 0 ? kept : undefined));
      this.#rereadPoolsOf(machine, released);
      this.#place(released, constraints);
    }
    return true;
  }

  #serveRefused(): boolean {
    const { refused, opened, toRetry, fleet } = this.#desk;
    const names = [...opened];
    for (const name of names.slice(MOST_OPENED)) opened.delete(name);
    const isReshaped = this.#desk.takeReshaped();
    const all = this.#linesIn(isReshaped || names.length > 0 ? refused : toRetry);
    for (const { term, constraints } of all)
      if (names.length > MOST_OPENED || (isReshaped && dependsOnOtherPools(constraints))) toRetry.add(term);
    const lines = new Heap(oldestFirst);
    lines.init(all);
    for (let line = lines.pop(); line; line = lines.pop()) {
      if (this.#spent) return false;
      const { term, head, constraints } = line;
      const pools = names.slice(0, MOST_OPENED).flatMap((name) => fleet.get(name) ?? []);
      const hasOpening = !dependsOnOtherPools(constraints) && pools.some((pool) => admits(pool, constraints));
      if ((toRetry.has(term) || hasOpening) && this.#place(head, constraints)) {
        if (this.#advance(line)) lines.add(line);
        continue;
      }
      toRetry.delete(term);
      const reserver = reserve(this.#draft, head, constraints, pools);
      if (reserver === head) continue;
      this.#rereadPoolsOf(head, reserver);
      // Room that it has given up may suit a line that has had its turn.
      if (reservedBy(head).some((site) => !reservedBy(reserver).includes(site))) this.#desk.noteEveryLine("retry");
    }
    opened.clear();
    toRetry.clear();
    return true;
  }

  #serveFresh(): boolean {
    for (const line of this.#linesIn(this.#desk.fresh).sort(largestFirst)) {
      let reason: string | undefined;
      do {
        if (this.#spent) return false;
        if (reason === undefined && this.#place(line.head, line.constraints)) continue;
        reason ??= this.#explain(line);
        this.#refuse(line.head, reason);
      } while (this.#advance(line));
    }
    return true;
  }

  #explainRefused(): boolean {
    const { toExplain } = this.#desk;
    let recounted = 0;
    for (const line of this.#linesIn(toExplain)) {
      if (this.#spent) return false;
      const reason = this.#explain(line);
      const causes = causesIn(reason);
      let sameCauses: string | undefined;
      do {
        const given = reasonGiven(line.head);
        if (given === reason) continue;
        if (given === sameCauses || causesIn(given) === causes) {
          sameCauses = given;
          if (++recounted > MOST_RECOUNTED) continue;
        }
        if (this.#written >= BATCH_SIZE) return false;
        this.#refuse(line.head, reason);
      } while (this.#advance(line));
      toExplain.delete(line.term);
    }
    return true;
  }

  /** Also drops from `terms` the lines that are empty. */
  #linesIn(terms: Set<string>): Line[] {
    const lines: Line[] = [];
    for (const term of terms) {
      const keys = this.#draft.keys(waiting, term)[Symbol.iterator]();
      const { done, value } = keys.next();
      const head = done ? undefined : this.#draft.get(Machines, value);
      if (head) lines.push({ term, keys, head, constraints: constraintsOf(this.#draft, head) });
      else terms.delete(term);
    }
    return lines;
  }

  #advance(line: Line): boolean {
    const { done, value } = line.keys.next();
    if (!done) line.head = this.#draft.get(Machines, value) as StoredMachine;
    return !done;
  }

  #place(machine: StoredMachine, constraints: Constraints): boolean {
    const desk = this.#desk;
    for (let pool = desk.batch.place(constraints); pool; pool = desk.batch.place(constraints)) {
      if (admits(desk.read(pool.name), constraints)) {
        grant(this.#draft, machine, pool, this.#context);
        this.#written++;
        return true;
      }
      desk.notePool(pool.name);
      desk.refresh();
    }
    return false;
  }

  #explain({ head, constraints }: Line): string {
    return this.#desk.fleet.explain(constraints, ({ name }) => {
      const reserver = reserverOf(this.#draft, name);
      const inTheWay = reserver && reserver !== head && prospectOn(this.#draft, name, constraints) >= 1;
      if (!inTheWay) return undefined;
      const isNeighbour = reserver.metadata.namespace === head.metadata.namespace;
      return `kept for ${isNeighbour ? describeRef(refOf(reserver)) : "a machine of another namespace"}`;
    });
  }

  #refuse(machine: StoredMachine, reason: string): void {
    refuse(this.#draft, machine, reason, this.#context);
    this.#written++;
  }

  #rereadPoolsOf(before: StoredMachine, after: StoredMachine): void {
    for (const { pool } of [...reservedBy(before), ...reservedBy(after)]) this.#desk.notePool(pool);
    this.#desk.noteEveryLine("explain");
    this.#desk.refresh();
    this.#written++;
  }
}
