// A guest stops only because its machine asks for that, or because another host has agreed to take it.
import { isLive, keyOf } from "../world/record.js";
import { executes } from "../world/site.js";

export function evictionMakesFirst(world, broken) {
  const { facts } = world;
  const bootedAt = new Map();

  function checkStop(site, vm, isPause) {
    const key = keyOf(vm.tags);
    // An order may be as old as the agent's lease.
    const since = bootedAt.get(vm.running.bootId) - 2 * world.settings.graceMs;
    const machine = world.record.get("Machine", key);
    if (["off", "deleted", "resized"].some((fact) => facts.since(fact, key, since))) return;
    if (facts.since("restored", key) || (machine && world.record.cpusOf(machine) !== vm.running.size.cpus)) return;
    if (world.mayRunOldCopy) return;
    if (!facts.since("arriving", vm.tags.id, since)) return broken(`${key} was stopped with nowhere to go`);
    const pools = world.record.all("MachinePool").filter(({ spec }) => spec.host === site.name);
    if (isPause || world.hasLostStore || pools.some(({ metadata }) => facts.since("restarts", metadata.name, since)))
      return;
    broken(`${key} was restarted for a drain that allows no restarts`);
  }

  function checkMove({ key, before, after }) {
    const addresses = ({ status }) => JSON.stringify(status.networkInterfaces);
    const isReady = before.status.state === "Moving" && before.metadata.generation === 1;
    if (after.status.pool && isReady && before.status.networkInterfaces && addresses(before) !== addresses(after))
      broken(`${key} changed its addresses on the way to ${after.status.pool}`);
    const host = world.record.get("MachinePool", before.status.pool).spec.host;
    const isExcused = world.hasLostStore || facts.since("restored", key) || facts.since("fenced", host);
    if (!after.status.pool && !isExcused) broken(`${key} lost its pool before it had another`);
  }

  return {
    onHost({ site, before, after }) {
      const bootId = after?.vm?.running?.bootId;
      if (bootId && !bootedAt.has(bootId)) bootedAt.set(bootId, world.clock.time);
      const isArriving = (entry) => entry?.vm?.transit?.direction === "in";
      if (isArriving(before) || isArriving(after))
        facts.set("arriving", (before ?? after).vm.tags.id, isArriving(after));
      if (executes(before?.vm) && !executes(after?.vm)) checkStop(site, before.vm, bootId !== undefined);
    },
    onWrite(changes) {
      for (const change of changes) {
        const { kind, before, after } = change;
        if (kind === "Machine" && before?.status.pool && isLive(after) && after.status.pool !== before.status.pool)
          checkMove(change);
      }
    },
  };
}
