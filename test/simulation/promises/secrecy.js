// The two promises about who may learn and reach what.
import { presentListed } from "../../../src/api/present.ts";
import { SECRET, versionOf } from "../traffic/objects.js";
import { keyOf } from "../world/record.js";

const LISTED = ["Machine", "MachineSet", "Secret", "Alert", "Source"];

export function secretsStay(_world, broken) {
  const onShown = (where, text) => text?.includes(SECRET) && broken(`${where} shows a secret`);
  return {
    onShown,
    onBatch({ ids, bodies }) {
      for (const [index, body] of bodies.entries()) if (body?.includes(SECRET)) onShown(`the row ${ids[index]}`, body);
    },
    onWrite(changes) {
      for (const { id, kind, before, after } of changes) {
        if (!after || (kind === "Machine" && after.spec === before?.spec)) continue;
        if (LISTED.includes(kind)) onShown(`a list with ${id}`, JSON.stringify(presentListed(after)));
        else if (["Drift", "JudgedCommit", "EventPage"].includes(kind)) onShown(id, JSON.stringify(after));
      }
    },
  };
}

function reachesIntoHost({ kind, spec }) {
  return ["Source", "MachinePool", "Alert"].includes(kind) || spec.egress || spec.disk?.includes("://");
}

export function pushIsNotHostAccess(world, broken) {
  return {
    onWrite(changes) {
      for (const { id, after } of changes)
        if (versionOf(world, after)?.untrusted && reachesIntoHost(after)) broken(`an untrusted writer stored ${id}`);
    },
    onHost({ site, after }) {
      for (const { id } of after?.vm?.running?.disks ?? []) {
        const { tags } = site.journal.entries.get(id)?.disk ?? after.vm;
        if (tags.namespace !== after.vm.tags.namespace) broken(`${keyOf(after.vm.tags)} has the disk ${keyOf(tags)}`);
      }
    },
  };
}
