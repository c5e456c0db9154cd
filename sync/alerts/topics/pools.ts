import { type Condition, conditionOf, type Resource } from "../../../src/resources/object.ts";
import { MachinePool } from "../../../src/resources/registry.ts";
import { about, type News, type Topic, watch } from "../topic.ts";

function lossOf(pool: Resource<unknown> | undefined): Condition | undefined {
  const ready = pool && conditionOf(pool, "Ready");
  return ready?.status === "Unknown" ? ready : undefined;
}

export const poolTopic: Topic = {
  name: "pool",
  watches: [watch(MachinePool, ({ key, before, after }) => (lossOf(before) || lossOf(after) ? [key] : undefined))],
  keys: (view) => [...view.all(MachinePool)].filter(lossOf).map(({ metadata }) => metadata.name),
  look(view, name) {
    const pool = view.get(MachinePool, name);
    const loss = lossOf(pool);
    if (!pool || !loss) return undefined;
    const news: News = {
      ...about(view, pool),
      event: "PoolLost",
      summary: "its host has gone silent",
      details: [loss.message, `machines on it: ${pool.status.resources?.machines ?? 0}`],
      action: `its machines may still be running; bring the host back, or power it off and run: drover fence ${pool.spec.host ?? (pool as { internal?: { host?: string } }).internal?.host}`,
      since: loss.lastTransitionTime,
    };
    return { news, signature: "lost", stage: "lasting" };
  },
  recovery(view, name) {
    const pool = view.get(MachinePool, name);
    const ready = pool && conditionOf(pool, "Ready");
    return ready?.status === "True" ? "its host is back" : (ready?.message ?? "the pool was deleted");
  },
};
