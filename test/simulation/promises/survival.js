// Nothing is shown, answered or done on a host before it is durable, and a new server finds all of that.
import { versionOf } from "../traffic/objects.js";
import { keyOf } from "../world/record.js";
import { partOf } from "../world/site.js";
import { machineOf, wasLastCopy } from "./disks.js";

export function survivesDeath(world, broken) {
  const { facts } = world;
  /** The stamps and the machines' keys that have ever been stored. */
  const stored = new Set();

  function compare(store, sameRow) {
    for (const kind of world.record.kinds) {
      const rows = world.record.table(kind);
      const shown = new Map([...store.durable.all({ kind })].map((row) => [keyOf(row.metadata), row]));
      for (const key of new Set([...rows.keys(), ...shown.keys()]))
        if (!sameRow(rows.get(key), shown.get(key))) return broken(`${kind} ${key} is not shown as it was stored`);
    }
  }

  function checkRemoval(entry) {
    const { tags } = partOf(entry);
    const [machine, since] = [machineOf(entry), world.madeAt.get(tags.id)];
    const wasOrdered = ["deleted", "disposable"].some((fact) => facts.since(fact, machine, since));
    if (wasOrdered || world.mayRunOldCopy || (entry.disk && facts.since("volume deleted", keyOf(tags), since))) return;
    if (!facts.since("restored", machine ?? keyOf(tags)))
      broken(`${keyOf(tags)} was removed, and no such order is stored`);
  }

  const sameVersion = (one, other) => one?.metadata.resourceVersion === other?.metadata.resourceVersion;
  return {
    onWrite(changes) {
      for (const { kind, key, after } of changes) {
        stored.add(versionOf(world, after));
        if (kind === "Machine") stored.add(key);
      }
    },
    onBatch({ revision }, { unstored }) {
      if (unstored[0]?.changes[0].revision <= revision) broken("a batch holds part of a write");
    },
    onAnswer({ versions = [] }) {
      for (const version of versions)
        if (!stored.has(version)) broken(`the write of ${version.id} was acknowledged, and is not stored`);
    },
    onHost({ key, before, after }) {
      if (!before && after?.vm && !stored.has(keyOf(after.vm.tags)))
        broken(`a vm was made for ${keyOf(after.vm.tags)}, which is not stored`);
      const isRemoval = before && !after && !key.startsWith("trash/");
      if (isRemoval && wasLastCopy(world, before, { countTrash: false })) checkRemoval(before);
    },
    onStep() {
      for (const { clock, store } of world.servers)
        if (clock.alive && store?.durable.revision > world.disk.revision) broken("readers see what is not stored");
    },
    onOpened: ({ store }) => compare(store, sameVersion),
    atRest() {
      for (const { store } of world.servers) compare(store, sameVersion);
    },
  };
}
