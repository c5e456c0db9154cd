// The machines by namespace and state, kept in step with each change, so that the overview never goes through the fleet.
import type { ResourceOf } from "../../resources/kind.ts";
import { isReady } from "../../resources/object.ts";
import { Machine } from "../../resources/registry.ts";
import type { Caller } from "../../resources/token.ts";
import type { DurableState } from "../../store/durable.ts";
import type { Change } from "../../store/view.ts";
import { reaches } from "../reach.ts";

export type MachineObject = ResourceOf<typeof Machine>;

export class Census {
  readonly stop: () => void;
  readonly #counts = new Map<string | undefined, Map<string, number>>();
  readonly #unready = new Map<string, MachineObject>();

  constructor(durable: DurableState) {
    for (const machine of durable.all(Machine)) this.#count(machine, 1);
    this.stop = durable.watch(Machine, (changes) => {
      for (const { before, after } of changes as Change<MachineObject>[]) {
        if (before) this.#count(before, -1);
        if (after) this.#count(after, 1);
      }
    });
  }

  states(caller: Caller): Map<string, number> {
    const sums = new Map<string, number>();
    for (const [namespace, counts] of this.#counts) {
      if (reaches(caller, namespace)) for (const [state, count] of counts) add(sums, state, count);
    }
    return sums;
  }

  unready(caller: Caller): MachineObject[] {
    return [...this.#unready.values()].filter(({ metadata }) => reaches(caller, metadata.namespace));
  }

  #count(machine: MachineObject, step: 1 | -1): void {
    const { namespace } = machine.metadata;
    const counts = this.#counts.get(namespace) ?? new Map<string, number>();
    this.#counts.set(namespace, counts);
    add(counts, machine.status.state, step);
    if (step < 0) this.#unready.delete(machine.metadata.uid);
    else if (!isReady(machine)) this.#unready.set(machine.metadata.uid, machine);
  }
}

export function add(counts: Map<string, number>, name: string, step: number): void {
  counts.set(name, (counts.get(name) ?? 0) + step);
}
