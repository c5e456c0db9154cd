import { isLive, keyOf } from "../world/record.js";

export function limitsHold(world, broken) {
  /** By pool. What was placed under a higher limit may start under a lower one. */
  const highest = new Map();
  /** By uid, since a machine may keep an earlier size. */
  const leastCpus = new Map();

  function noteSize(machine) {
    const { uid } = machine.metadata;
    leastCpus.set(uid, Math.min(leastCpus.get(uid) ?? Infinity, world.record.cpusOf(machine) ?? 1));
  }

  function checkPlacement({ key, after }) {
    const { record, sites } = world;
    // A guest that is taken over is there already, whatever the limit.
    if (sites.some((site) => site.all("vm").some(({ tags }) => keyOf(tags) === key))) return;
    const { pool } = after.status;
    const { limits } = record.get("MachinePool", pool).spec;
    const placed = record.all("Machine").filter(({ status }) => status.pool === pool);
    const cpus = placed.reduce((sum, { metadata }) => sum + (world.hasLostStore ? 1 : leastCpus.get(metadata.uid)), 0);
    if (placed.length > limits.machines || cpus > limits.cpu)
      broken(`${key} was placed on ${pool}, which then had ${placed.length} machines and ${cpus} CPUs`);
  }

  const mayLeave = (key, pool) =>
    world.hasLostStore || world.facts.since("evicting", pool) || world.facts.since("restored", key);

  return {
    onWrite(changes) {
      for (const { kind, key, after } of changes) {
        if (kind === "Machine" && after) noteSize(after);
        else if (kind === "MachineClass") world.record.all("Machine").forEach(noteSize);
        else if (kind === "MachinePool" && after)
          highest.set(key, Math.max(highest.get(key) ?? 0, after.spec.limits?.cpu ?? Infinity));
      }
      for (const change of changes) {
        const { kind, key, before, after } = change;
        if (kind !== "Machine" || !isLive(after) || !after.status.pool) continue;
        const from = before?.status.pool;
        if (!from) checkPlacement(change);
        else if (from !== after.status.pool && !mayLeave(key, from))
          broken(`${key} was evicted from ${from}, which was never drained or tainted`);
      }
    },
    // A paused copy counts too, since it holds memory.
    onSite(site) {
      // A backup gives its machines the room that they had, which later guests may have taken.
      if (world.isOnBackup) return;
      const cpus = new Map();
      for (const { tags, running } of site.all("vm"))
        if (running) cpus.set(tags.pool, (cpus.get(tags.pool) ?? 0) + running.size.cpus);
      for (const [pool, used] of cpus) if (used > highest.get(pool)) broken(`guests use ${used} CPUs of ${pool}`);
    },
  };
}
