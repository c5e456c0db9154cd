// The two promises about data. Guests write numbers to their disks, so a stale or fresh disk can be told from the real one.
import { beginsDeletion, isLive, keyOf } from "../world/record.js";
import { executes, partOf } from "../world/site.js";

/** Whether the entry had the last that a guest wrote, and no other copy has it, in the trash or out of it. */
export function wasLastCopy(world, entry, { countTrash }) {
  const { tags, content } = partOf(entry);
  if (content === undefined || content !== world.written.get(tags.id)?.content) return false;
  const keys = countTrash ? [tags.id, `trash/${tags.id}`] : [tags.id];
  return !world.sites.some(({ journal }) => keys.some((key) => partOf(journal.entries.get(key))?.content === content));
}

/** The key of the machine that a vm or ephemeral disk belongs to. */
export function machineOf({ vm, disk }) {
  if (vm) return keyOf(vm.tags);
  return disk.tags.name.endsWith("-own") ? keyOf(disk.tags).slice(0, -"-own".length) : undefined;
}

/** Whether its machine has been disposable at any time since the vm or disk first came to be. */
function mayThrowAway(world, entry) {
  return world.facts.since("disposable", machineOf(entry), world.madeAt.get(partOf(entry).tags.id));
}

function isErased(world, { before, after }) {
  return before && !after && !mayThrowAway(world, before) && wasLastCopy(world, before, { countTrash: true });
}

export function disksOutlive(world, broken) {
  return {
    onHost(change) {
      const { before, after } = change;
      if (after?.disk?.bytes < before?.disk?.bytes) broken(`the disk of ${after.disk.tags.name} has shrunk`);
      if (!isErased(world, change) || (before.vm && isLive(world.record.get("Machine", machineOf(before))))) return;
      broken(`the data of ${keyOf(partOf(before).tags)} was erased, and is not in the trash`);
    },
    onWrite(changes, requests) {
      for (const change of changes) {
        const { id, kind, before, after } = change;
        if (beginsDeletion(change) && before.spec?.protect) broken(`${id} was deleted although it is protected`);
        if (kind !== "Volume") continue;
        if (Number.parseInt(after?.spec.size, 10) < Number.parseInt(before?.spec.size, 10)) broken(`${id} has shrunk`);
        const isStandalone = before?.metadata.owner?.type !== "parent";
        if (isStandalone && beginsDeletion(change) && !requests.some(({ deletes }) => deletes === id))
          broken(`${id} was deleted, though nobody named it`);
      }
    },
  };
}

export function onlyDisposable(world, broken) {
  /** By uid, the vm that the machine last ran in. */
  const vmOf = new Map();

  const isInTrash = (id) => world.sites.some(({ journal }) => journal.entries.has(`trash/${id}`));

  function checkGuest({ journal }, { tags, running }) {
    for (const id of [tags.id, ...running.disks.map((disk) => disk.id)]) {
      const entry = journal.entries.get(id);
      const last = world.written.get(id);
      if (!entry || !last || partOf(entry).content === last.content) continue;
      // A backup may ask for something to be made that has since been made and deleted.
      if (world.isOnBackup && partOf(entry).content === undefined && isInTrash(id)) continue;
      if (!world.mayRunOldCopy && !mayThrowAway(world, entry))
        broken(`${keyOf(tags)} runs without what was last written to ${id}`);
    }
    const key = keyOf(tags);
    const machine = world.record.get("Machine", key);
    // Until the new host of a successor is told, the name may still be that of a guest of its predecessor.
    if (!machine || !tags.id.startsWith(machine.metadata.uid)) return;
    const former = vmOf.get(machine.metadata.uid) ?? tags.id;
    vmOf.set(machine.metadata.uid, tags.id);
    if (former === tags.id || world.facts.since("restored", key)) return;
    if (!world.facts.since("disposable", key, world.madeAt.get(former))) broken(`${key} was started afresh`);
  }

  return {
    onSite(site) {
      for (const vm of site.all("vm")) if (executes(vm)) checkGuest(site, vm);
    },
    onHost(change) {
      if (change.before?.vm && isErased(world, change)) broken(`the vm of ${machineOf(change.before)} was thrown away`);
    },
  };
}
