// Works out the least damage that a commit has done, from the write that brought it into force.
import { beginsDeletion, isLive, keyOf } from "../world/record.js";
import { ownerOf } from "./one-owner.js";

export function largeDamageWaits(world, broken) {
  /** The machines that were Ready before the write, and since when. */
  let wasReady = new Map();

  function reasonToHold(repository, changes) {
    const { record } = world;
    const { name, inForce, lookedAt } = repository;
    const earlier = (kind, key) => {
      const change = changes.find((each) => each.kind === kind && each.key === key);
      return change ? change.before : record.get(kind, key);
    };
    const keysOf = (kind) =>
      new Set([...record.table(kind).keys(), ...changes.filter((each) => each.kind === kind).map(({ key }) => key)]);
    const allEarlier = (kind) => [...keysOf(kind)].flatMap((key) => earlier(kind, key) ?? []);
    // What has started while the commit was being judged could not be counted.
    const stood = ({ metadata }) => wasReady.get(keyOf(metadata)) < lookedAt;
    const machines = allEarlier("Machine");
    const own = machines.filter((row) => ownerOf(row) === name);
    let [harmed, total] = [0, own.length];

    for (const before of own.filter(stood)) {
      const key = keyOf(before.metadata);
      const after = record.get("Machine", key);
      const isDeleted = changes.some((change) => change.id === `Machine/${key}` && beginsDeletion(change));
      if (isDeleted && inForce.versions.has(`Machine/${key}`) && !before.spec.disposable)
        return `replaces ${key}, which is not disposable`;
      const sizes = [earlier("MachineClass", before.spec.class)?.spec.cpu, after && record.cpusOf(after)];
      const staysOn = before.spec.power !== "Off" && after?.spec.power !== "Off";
      if (isDeleted || (staysOn && sizes[0] && sizes[1] && sizes[0] !== sizes[1])) harmed++;
    }
    for (const before of allEarlier("MachineSet").filter((row) => ownerOf(row) === name)) {
      const members = machines.filter(({ metadata }) => metadata.owner?.uid === before.metadata.uid);
      const after = record.get("MachineSet", keyOf(before.metadata));
      const serving = isLive(before) ? Math.min(members.filter(stood).length, before.spec.replicas) : 0;
      harmed += Math.max(0, serving - (isLive(after) ? after.spec.replicas : 0));
      total += members.length;
    }
    if (harmed > 10 || (harmed > 2 && harmed > total / 2)) return `harms ${harmed} of ${total} machines`;
    return inForce.versions.size === 0 && own.some(isLive) ? "leaves the source empty" : undefined;
  }

  return {
    onWrite(changes) {
      for (const { kind, key, before, after } of changes) {
        if (kind !== "Source" || !after?.status.revision || after.status.revision === before?.status.revision) continue;
        const repository = world.repositories.find(({ name }) => name === key);
        const reason = reasonToHold(repository, changes);
        if (!reason) continue;
        if (repository.approved.has(after.status.revision)) world.count("seen: large damage approved and done");
        else broken(`a commit of ${key} that ${reason} was not held`);
      }
      if (changes.some(({ kind }) => kind === "Machine")) wasReady = new Map(world.facts.readySince);
    },
    onStoreReplaced: () => wasReady.clear(),
  };
}
