import type { ResourceOf } from "../../../src/resources/kind.ts";
import { conditionOf, keyOf } from "../../../src/resources/object.ts";
import { Machine } from "../../../src/resources/registry.ts";
import { about, type News, type Topic, watch } from "../topic.ts";

type MachineObject = ResourceOf<typeof Machine>;

const isPending = (machine: MachineObject | undefined): boolean => machine?.status.state === "Pending";

export const pendingTopic: Topic = {
  name: "pending",
  watches: [
    watch(Machine, ({ key, before, after }, isOpen) =>
      isPending(before) && !isPending(after) && isOpen(key) ? [key] : undefined,
    ),
  ],
  keys: (view) => [...view.all(Machine)].filter(isPending).map(({ metadata }) => keyOf(metadata)),
  forebodes: ({ after }) => isPending(after as MachineObject | undefined),
  look(view, key) {
    const machine = view.get(Machine, key);
    if (!machine || !isPending(machine)) return undefined;
    const ready = conditionOf(machine, "Ready");
    const news: News = {
      ...about(view, machine),
      event: "MachinePending",
      summary: "it is stuck pending",
      details: ready && [ready.message],
      action: "drover places it as soon as that is put right",
      since: ready?.lastTransitionTime ?? machine.metadata.creationTimestamp,
    };
    return { news, signature: machine.metadata.uid, stage: "lasting", patient: true };
  },
  recovery(view, key) {
    const pool = view.get(Machine, key)?.status.pool;
    return pool ? `it has been placed on pool ${pool}` : "the machine was deleted";
  },
};
