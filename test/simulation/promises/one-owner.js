import { versionOf } from "../traffic/objects.js";
import { beginsDeletion, isLive } from "../world/record.js";

/** "api", the name of a source, or undefined. */
export function ownerOf(row) {
  const { type, name } = row?.metadata.owner ?? {};
  return type === "source" ? name : type;
}

export function oneOwner(world, broken) {
  const repositoryOf = (owner) => world.repositories.find(({ name }) => name === owner);

  function mayDelete({ id, kind, key, before }, requests) {
    // A source may take what nobody owns, and replace it in the same write.
    const owner = ownerOf(before) ?? ownerOf(world.record.get(kind, key));
    if (requests.some(({ deletes, force }) => deletes === id && (force || !repositoryOf(owner)))) return true;
    const commit = repositoryOf(owner)?.inForce;
    const declared = commit?.versions.get(id)?.version;
    return commit !== undefined && (!declared || declared.spec.image !== before.spec.image);
  }

  function mayRelease({ id, before }) {
    const owner = ownerOf(before);
    return !isLive(world.record.get("Source", owner)) || !repositoryOf(owner).inForce?.versions.has(id);
  }

  function check(change, requests) {
    const { id, before, after } = change;
    const [owner, heir] = [ownerOf(before), ownerOf(after)];
    const version = versionOf(world, after);
    if (beginsDeletion(change) && !mayDelete(change, requests)) broken(`${id} of ${owner} was deleted unasked`);
    if (!before || !after) return;
    if (owner && !heir && !mayRelease(change)) broken(`${id} was taken from ${owner}`);
    if (owner && heir && owner !== heir && !version.adopt) broken(`${id} passed from ${owner} to ${heir} unasked`);
    if (version !== versionOf(world, before) && version.by !== heir && !version.force)
      broken(`${version.by} wrote ${id}, which is owned by ${heir}`);
  }

  return {
    onWrite(changes, requests) {
      for (const change of changes) {
        const row = change.before ?? change.after;
        if (versionOf(world, row) && ownerOf(row) !== "parent") check(change, requests);
      }
    },
    atRest() {
      for (const row of world.record.all("Machine"))
        if (repositoryOf(ownerOf(row)) && !world.record.get("Source", ownerOf(row)))
          broken(`Machine ${row.metadata.name} is owned by a source that is gone`);
    },
  };
}
