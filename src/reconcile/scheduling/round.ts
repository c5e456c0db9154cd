// One run of the scheduler: machines that have waited go first, oldest first; then new ones, largest first.
import { Heap } from "heap-js";
import { describeRef, refOf } from "../../resources/object.ts";
import { startSlice } from "../../runtime/clock.ts";
import { type Constraints, objection, type Pool } from "../../scheduler/constraints.ts";
import { isExhausted, roomFor } from "../../scheduler/room.ts";
import type { Draft } from "../../store/view.ts";
import { BATCH_SIZE, type Context } from "../controller.ts";
import { Machines, type StoredMachine } from "../tables.ts";
import { constraintsOf, waiting } from "./demand.ts";
import { type Desk, largestFirst } from "./desk.ts";
import { grant, reasonGiven, refuse } from "./outcomes.ts";
import { prospectOn, reserve, reservedBy, reserverOf, withReserved } from "./reservations.ts";
import { dependsOnOtherPools } from "./waiting-lines.ts";

/** How many pools one run may look at before it lets other work in. */
const MOST_EFFORT = 50_000;
/** A run may be slow to get going, and must get somewhere all the same. */
const LEAST_WRITTEN = 25;
/** What it costs to read a line and its reason, in looks at a pool. */
const EFFORT_OF_A_LINE = 50;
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

function oldestFirst(one: Line, other: Line): number {
  const [made, otherMade] = [one.head.metadata.creationTimestamp, other.head.metadata.creationTimestamp];
  return made === otherMade ? largestFirst(one.constraints, other.constraints) : made < otherMade ? -1 : 1;
}

function admits(pool: Pool | undefined, constraints: Constraints): boolean {
  return !!pool && objection(constraints, pool) === undefined && roomFor(constraints.needs, pool.budgets).count > 0;
}

/** Whether any part of the machine would fit. Without that, it can neither be placed there nor have room kept. */
function mayUse(pool: Pool, constraints: Constraints): boolean {
  return objection(constraints, pool) === undefined && roomFor(constraints.needs, pool.budgets).exact > 0;
}

function causesIn(reason: string | undefined): string | undefined {
  return reason?.replace(/\d+ /g, "").split(/[:,] /).sort().join();
}

export class Round {
  readonly #draft: Draft;
  readonly #desk: Desk;
  readonly #context: Context;
  /** By signature, and good until room is next taken or kept. */
  readonly #reasons = new Map<string, string>();
  readonly #isSliceOver: () => boolean;
  #written = 0;

  constructor(draft: Draft, desk: Desk, context: Context) {
    this.#draft = draft;
    this.#desk = desk;
    this.#context = context;
    this.#isSliceOver = startSlice(context.clock);
  }

  /** Returns whether all is done. */
  run(): boolean {
    this.#desk.refresh();
    this.#desk.fleet.effort = 0;
    return this.#serveReservers() && this.#serveRefused() && this.#serveFresh() && this.#explainRefused();
  }

  get #spent(): boolean {
    if (this.#written >= BATCH_SIZE || this.#desk.fleet.effort >= MOST_EFFORT) return true;
    return this.#written >= LEAST_WRITTEN && this.#isSliceOver();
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
    for (const term of names.length > MOST_OPENED ? refused.all() : isReshaped ? refused.dependent() : [])
      toRetry.add(term);
    const openings = (): Pool[] =>
      names
        .slice(0, MOST_OPENED)
        .flatMap((name) => fleet.get(name) ?? [])
        .filter(({ budgets }) => !isExhausted(budgets));
    let pools = openings();
    const suited = [...refused.suitedBy(pools)].filter((term) => {
      const constraints = this.#desk.constraintsOf(term);
      return !constraints || pools.some((pool) => mayUse(pool, constraints));
    });
    const lines = new Heap(oldestFirst);
    lines.init([...this.#linesIn(new Set([...toRetry, ...suited]))]);
    let writtenBefore = this.#written;
    for (let line = lines.pop(); line && (pools.length > 0 || toRetry.size > 0); line = lines.pop()) {
      if (this.#spent) return false;
      if (this.#written > writtenBefore) pools = openings();
      writtenBefore = this.#written;
      const { term, head, constraints } = line;
      const hasOpening = !dependsOnOtherPools(constraints) && pools.some((pool) => admits(pool, constraints));
      if ((toRetry.has(term) || hasOpening) && this.#place(head, constraints)) {
        if (this.#advance(line)) lines.add(line);
        else this.#desk.forget(term);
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
    for (const line of this.#linesIn(this.#desk.fresh)) {
      let reason: string | undefined;
      do {
        if (this.#spent) return false;
        if (reason === undefined && this.#place(line.head, line.constraints)) continue;
        reason ??= this.#explain(line);
        this.#refuse(line.head, reason);
      } while (this.#advance(line));
      this.#desk.forget(line.term);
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
      this.#desk.fleet.effort += EFFORT_OF_A_LINE;
    }
    return true;
  }

  /** Has the desk forget those that are empty. */
  *#linesIn(terms: ReadonlySet<string>): Iterable<Line> {
    for (const term of terms) {
      const keys = this.#draft.keys(waiting, term)[Symbol.iterator]();
      const { done, value } = keys.next();
      const head = done ? undefined : this.#draft.get(Machines, value);
      if (head) yield { term, keys, head, constraints: this.#desk.constraintsOf(term) as Constraints };
      else this.#desk.forget(term);
    }
  }

  #advance(line: Line): boolean {
    const { done, value } = line.keys.next();
    if (!done) line.head = this.#draft.get(Machines, value) as StoredMachine;
    return !done;
  }

  #place(machine: StoredMachine, constraints: Constraints): boolean {
    const desk = this.#desk;
    for (let pool = desk.batch.place(constraints); pool; pool = desk.batch.place(constraints)) {
      this.#reasons.clear();
      if (admits(desk.read(pool.name), constraints)) {
        grant(this.#draft, machine, pool, this.#context);
        desk.notePlaced(machine);
        this.#written++;
        return true;
      }
      desk.notePool(pool.name);
      desk.refresh();
    }
    return false;
  }

  #explain(line: Line): string {
    if (reservedBy(line.head).length > 0) return this.#workOutReason(line);
    const signature = this.#desk.fleet.signatureOf(line.constraints);
    const reason = this.#reasons.get(signature) ?? this.#workOutReason(line);
    this.#reasons.set(signature, reason);
    return reason;
  }

  #workOutReason({ head, constraints }: Line): string {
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
    this.#reasons.clear();
    this.#desk.refresh();
    this.#written++;
  }
}
