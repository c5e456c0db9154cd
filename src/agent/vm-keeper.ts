// Keeps each assigned vm as ordered: look, take one step, look again.

import type { Duplex } from "node:stream";
import { type Driver, type Inventory, type ObservedVm, Refused } from "../drivers/driver.ts";
import type { MoveReport, Problem, VmOrder, VmReport } from "../resources/link.ts";
import { sameJson } from "../resources/same-json.ts";
import type { MoveTarget } from "../resources/vm.ts";
import { forEachSliced } from "../runtime/clock.ts";
import type { Environment } from "../runtime/environment.ts";
import { messageOf } from "../runtime/log.ts";
import { WorkQueue } from "../runtime/work-queue.ts";
import { act, observe } from "./act.ts";
import { CrashLoop } from "./crash-loop.ts";
import { DriftWatch } from "./drift-watch.ts";
import { type Action, nextStep, type Observation, type Step } from "./next-step.ts";
import type { Outbox } from "./outbox.ts";
import { ReadinessWatch } from "./readiness-watch.ts";
import { Transfers } from "./transfers.ts";

interface Charge {
  order: VmOrder;
  driver: Driver;
  /** The last word to the server. */
  report?: VmReport;
  crashes: CrashLoop;
  interrupt?: AbortController;
  drift?: DriftWatch;
  /** Whether the order is certain to stand. Once the host is cut off, a fence may overtake it. */
  stands(): boolean;
}

function idsIn({ vm, disks }: Observation): string[] {
  const ids = vm ? [vm.tags.id] : [];
  return disks.size > 0 ? [...ids, ...disks.keys()] : ids;
}

/** The server may not have heard yet of what has been made, and a vanished disk must not pass for a new one. */
function knowing(order: VmOrder, ids: string[]): VmOrder {
  if (order.order !== "keep") return order;
  let { existing } = order;
  for (const id of ids) if (!existing.includes(id)) existing = existing.concat(id);
  return existing === order.existing ? order : { ...order, existing };
}

/** What a report on the order starts from. */
function answering(order: VmOrder): Pick<VmReport, "id" | "revision" | "discarded"> {
  const { id, placement } = order.tags;
  return order.order === "discard" ? { id, revision: 0, discarded: placement } : { id, revision: order.revision };
}

/** With a place for every field, so that all reports have one shape. */
function reportOf({ id, revision, discarded }: ReturnType<typeof answering>, vm: ObservedVm | undefined): VmReport {
  return {
    id,
    revision,
    discarded,
    exists: vm !== undefined,
    bootId: vm?.running?.bootId,
    hardware: vm?.hardware,
    settled: false,
    problem: undefined,
    move: undefined,
    drift: undefined,
    trashed: undefined,
    addresses: undefined,
    readiness: undefined,
  };
}

/** A failure stays on record while the step is tried again, so that the status does not flicker. */
function standingFailure(report: VmReport | undefined, revision: number): Problem | undefined {
  return report?.revision === revision && report.problem?.reason === "Failed" ? report.problem : undefined;
}

export class VmKeeper {
  /** Of the connection that orders come by. */
  mandate = (): boolean => true;
  readonly #environment: Environment;
  readonly #outbox: Outbox;
  readonly #charges = new Map<string, Charge>();
  readonly #queue: WorkQueue<string>;
  readonly #readiness: ReadinessWatch;
  readonly #transfers: Transfers;

  constructor(environment: Environment, outbox: Outbox) {
    this.#environment = environment;
    this.#outbox = outbox;
    this.#readiness = new ReadinessWatch(environment, (id) => this.lookAt(id));
    this.#transfers = new Transfers(environment.log, (id) => this.lookAt(id));
    this.#queue = new WorkQueue(environment, {
      handle: (id) => this.#keep(id),
      onError: (id, error, retryMs) => this.#failed(id, error, retryMs),
      firstRetryMs: 500,
    });
  }

  assign(driver: Driver, order: VmOrder): void {
    const charge = this.#charges.get(order.tags.id);
    if (!charge) {
      this.#charges.set(order.tags.id, { order, driver, crashes: new CrashLoop(), stands: this.mandate });
    } else {
      charge.stands = this.mandate;
      charge.driver = driver;
      const old = charge.order;
      if (order.order !== "keep" || old.order !== "keep" || !sameJson(order.boot, old.boot)) charge.interrupt?.abort();
      const stillWanted = (id: string): boolean =>
        id === order.tags.id || (order.order === "keep" && order.config.disks.some((disk) => disk.id === id));
      charge.order = knowing(order, old.order === "keep" ? old.existing.filter(stillWanted) : []);
    }
    this.#queue.add(order.tags.id);
  }

  /** A vm is sent only while nothing else is done to it, and received only where it has no order. */
  openMove(driver: Driver, id: string, target: MoveTarget): Duplex {
    const { order, report } = this.#charges.get(id) ?? {};
    if (target.to === "receive") {
      if (order) throw new Error("the other host has the vm already");
      return this.#transfers.receive(driver, target);
    }
    const isReady = order?.order === "keep" && report?.revision === order.revision && report.move?.stage === "ready";
    if (!isReady || order.leaving?.to !== target.placement) throw new Error("its host is not ready to send it");
    return this.#transfers.send(driver, order);
  }

  /** Of the vms that have an order. */
  ids(): Iterable<string> {
    return this.#charges.keys();
  }

  lookAt(id: string): void {
    if (this.#charges.has(id)) this.#queue.add(id);
  }

  /** The safety net under the driver's events: looks again at each vm that the inventory shows otherwise than reported. */
  async compare(driver: Driver, { vms, disks }: Inventory): Promise<void> {
    const { clock } = this.#environment;
    const whole = new Map<string, ObservedVm>();
    const diskIds = new Set<string>();
    await forEachSliced(clock, vms, (vm) => vm.bootDisk !== "missing" && whole.set(vm.tags.id, vm));
    await forEachSliced(clock, disks, ({ tags }) => diskIds.add(tags.id));
    await forEachSliced(clock, this.#charges, ([id, { order, report, driver: own }]) => {
      if (own !== driver || order.order !== "keep") return;
      const vm = whole.get(id);
      const observation = {
        vm,
        disks: new Map(
          order.config.disks
            .filter((disk) => diskIds.has(disk.id))
            .map((disk) => [disk.id, { tags: disk, bytes: disk.bytes }]),
        ),
      };
      const asReported =
        report?.settled && vm?.running?.bootId === report.bootId && nextStep(order, observation).op === "settled";
      if (!asReported && report?.problem?.reason !== "Failed") this.#queue.add(id);
    });
  }

  /** Gives up what can be given up. A step that is under way is left to the next start. */
  stop(): void {
    this.#queue.stop();
    this.#transfers.stop();
    this.#readiness.stop();
    for (const { interrupt } of this.#charges.values()) interrupt?.abort();
    this.#charges.clear();
  }

  async #keep(id: string): Promise<void> {
    let done: { revision: number; action: Action } | undefined;
    for (let charge = this.#charges.get(id); charge; charge = this.#charges.get(id)) {
      const observed = charge.order;
      const leaving = observed.order === "keep" ? observed.leaving : undefined;
      if (this.#transfers.has(id)) await this.#transfers.endOther(id, leaving?.to);
      const observation = await observe(charge.driver, observed);
      if (!this.#charges.has(id) || !(charge.stands() || this.#isUndoingMove(charge, observation))) return;
      if (charge.order !== observed) continue;
      const order = knowing(observed, idsIn(observation));
      charge.order = order;
      const { vm } = observation;
      const answer = answering(order);
      const seen = reportOf(answer, vm);
      const check = order.order === "keep" && !vm?.transit ? order.readiness : undefined;
      const readiness = this.#readiness.follow(charge.driver, id, seen.bootId, check);
      const move = leaving && this.#stageOf(id, observation);
      // Only after a failure of its own does this agent know that the right to run cannot have passed on.
      if (move && this.#transfers.outcomeOf(id)?.stage !== "failed") {
        charge.crashes.expectStop();
        return this.#report(charge, { ...seen, move });
      }
      const step = this.#stepFor(charge, observation);
      const problem =
        step.op === "blocked" ? step.problem : step.op === "start" ? this.#restAfterCrash(id, charge) : undefined;
      // The server removes the old copy on hearing of the new one, which must have been claimed by then.
      if (step.op !== "claim" || move) {
        seen.settled = step.op === "settled";
        seen.problem = problem ?? (seen.settled ? undefined : standingFailure(charge.report, answer.revision));
        seen.move = move;
        seen.drift = charge.drift?.latest;
        seen.trashed = observation.trashed;
        seen.addresses = vm?.addresses;
        seen.readiness = readiness;
        this.#report(charge, seen);
      }
      if (step.op === "settled" && order.order !== "keep") this.#charges.delete(id);
      if (step.op === "settled" || step.op === "blocked" || problem) return;
      const doing = { revision: answer.revision, action: step };
      if (step.op !== "start" && sameJson(doing, done)) throw new Error(`the step ${step.op} had no effect`);
      done = doing;
      await this.#act(charge, step);
    }
  }

  #stepFor(charge: Charge, observation: Observation): Step {
    const { order } = charge;
    const plain = nextStep(order, observation);
    charge.drift ??= new DriftWatch(this.#environment, (delayMs) => this.#queue.addAfter(order.tags.id, delayMs));
    // A copy that a move has paused must never be taken for one to heal.
    const isMoveStep = order.order === "discard" || plain.op === "claim" || observation.vm?.transit !== undefined;
    return isMoveStep ? plain : charge.drift.judge(order, observation, plain);
  }

  /**
   * A guest that this agent paused or stopped for a move that then failed must not wait for a server that is out of
   * reach. Only a disposable one is not booted again, since a fence would start it elsewhere.
   */
  #isUndoingMove({ order, report }: Charge, { vm }: Observation): boolean {
    const { id } = order.tags;
    if (order.order !== "keep" || this.#transfers.outcomeOf(id)?.stage !== "failed") return false;
    return vm?.transit !== undefined || (!report?.settled && !order.disposable.includes(id));
  }

  #stageOf(id: string, { vm }: Observation): MoveReport {
    const wasCutShort = vm?.transit !== undefined && !this.#transfers.has(id);
    if (wasCutShort) return { stage: "failed", message: "the agent of its host was restarted" };
    return this.#transfers.outcomeOf(id) ?? { stage: "ready" };
  }

  async #act(charge: Charge, action: Action): Promise<void> {
    if (action.op === "stop") charge.crashes.expectStop();
    try {
      await act(charge.driver, charge.order, action, () => {
        charge.interrupt = new AbortController();
        return charge.interrupt.signal;
      });
    } catch (error) {
      if (!charge.interrupt?.signal.aborted) throw error;
    } finally {
      charge.interrupt = undefined;
    }
    if (action.op === "start") charge.crashes.started(this.#environment.clock.elapsed());
  }

  #restAfterCrash(id: string, { crashes }: Charge): Problem | undefined {
    const restMs = crashes.restMs(this.#environment.clock.elapsed());
    if (restMs <= 0) return undefined;
    this.#queue.addAfter(id, restMs);
    return { reason: "CrashLoop", message: "the guest keeps stopping soon after it starts; see drover logs" };
  }

  #failed(id: string, error: unknown, retryMs: number): void {
    const charge = this.#charges.get(id);
    if (!charge) return;
    const { order, report } = charge;
    const message = messageOf(error);
    this.#environment.log.warn(
      { machine: order.tags.name, namespace: order.tags.namespace, cause: message, retryMs },
      "a step failed",
    );
    // A vm that could not even be looked at has not been seen to stop.
    this.#report(charge, {
      ...report,
      ...answering(order),
      // What was seen under an earlier order must not pass for a claim under this one.
      exists: report?.revision === answering(order).revision ? report.exists : undefined,
      move: order.order === "keep" && order.leaving ? { stage: "failed", message } : undefined,
      settled: false,
      problem: { reason: "Failed", message, refused: error instanceof Refused || undefined },
    });
  }

  #report(charge: Charge, report: VmReport): void {
    charge.report = report;
    this.#outbox.vm(report);
  }
}
