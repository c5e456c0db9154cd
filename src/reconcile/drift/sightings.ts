// Keeps a host's stray guests up to date between its hellos.
import type { Sighting } from "../../resources/link.ts";
import { type Draft, defineIndex } from "../../store/view.ts";
import { straysIn } from "../link/inventory.ts";
import { Strays } from "../tables.ts";

const straysByVm = defineIndex(Strays, ({ host, id }) => [`${host} ${id}`]);

/** A cloud's driver comes with its cluster's name, which a site does not have. */
export function recordSighting(draft: Draft, host: string, { driver, id, vm }: Sighting): void {
  if (vm)
    for (const stray of straysIn(draft, host, { name: driver.replace(/\/.*/, ""), vms: [vm], disks: [] }))
      draft.put(stray);
  else for (const stray of draft.find(straysByVm, `${host} ${id}`)) draft.delete(stray);
}
