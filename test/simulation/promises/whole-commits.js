import { versionOf } from "../traffic/objects.js";
import { conditionOf, isLive } from "../world/record.js";
import { ownerOf } from "./one-owner.js";

const KINDS = ["Machine", "MachineSet", "MachinePool", "MachineClass", "Volume", "Secret"];

export function wholeCommits(world, broken) {
  /** The objects that someone has forced, adopted or restored, which may differ from any commit. */
  const meddled = new Set();
  /** The objects whose predecessor has yet to make way. */
  const succeeding = new Set();
  let isStale = false;

  function checkInForce({ name, inForce }, isAtRest) {
    const { record } = world;
    if (!inForce || !isLive(record.get("Source", name))) return;
    if (inForce.flaw) broken(`a broken commit of ${name} is in force`);
    for (const [id, { version }] of inForce.versions) {
      const row = record.get(version.kind, version.key);
      const isThere = versionOf(world, row) === version && isLive(row) && ownerOf(row) === name;
      if (isThere) succeeding.delete(id);
      // A rollback leaves a volume at the size that it has grown to.
      if (isThere && version.kind !== "Volume" && JSON.stringify(row.spec) !== JSON.stringify(version.spec))
        broken(`${id} differs from its manifest`);
      const isComing = !isAtRest && (row ? !isLive(row) : succeeding.has(id));
      if (!isThere && !isComing && !meddled.has(id)) broken(`${id} is not as the commit in force of ${name} has it`);
    }
    for (const kind of KINDS) {
      for (const [key, row] of record.table(kind))
        if (isLive(row) && ownerOf(row) === name && !inForce.versions.has(`${kind}/${key}`))
          broken(`${kind}/${key} has outlived its manifest in ${name}`);
    }
  }

  function checkRefusal(source) {
    const repository = world.repositories.find(({ name }) => name === source.metadata.name);
    const { attemptedRevision, errors = [] } = source.status;
    if (!repository?.commits.get(attemptedRevision)?.flaw) return;
    if (conditionOf(source).status !== "False" || !/\.ya?ml:\d+:\d+/.test(errors[0]))
      broken(`a broken commit is not refused with its file, line and column: ${errors[0]}`);
  }

  return {
    onWrite(changes, requests) {
      for (const { versions = [], deletes, restores, force } of requests) {
        for (const version of versions) if (version.force || version.adopt) meddled.add(version.id);
        if (force || restores) meddled.add(deletes ?? restores);
      }
      for (const { id, kind, before, after } of changes) {
        if (!KINDS.includes(kind) && kind !== "Source") continue;
        if (before && !isLive(after)) succeeding.add(id);
        if (kind === "Source" && after) checkRefusal(after);
        isStale ||= kind === "Source" || before?.spec !== after?.spec || isLive(before) !== isLive(after);
      }
    },
    // A batch is what a crash leaves.
    onBatch() {
      if (isStale) for (const repository of world.repositories) checkInForce(repository, false);
      isStale = false;
    },
    onStoreReplaced() {
      for (const { id } of world.versions.values()) succeeding.add(id);
    },
    atRest() {
      for (const repository of world.repositories) checkInForce(repository, true);
    },
  };
}
