// Keeps a host's stray guests up to date between its hellos.
import type { Sighting } from "../../resources/link.ts";
import type { Draft } from "../../store/view.ts";
import { straysById } from "../indexes.ts";
import { straysIn } from "../link/inventory.ts";

/** A cloud's driver comes with its cluster's name, which a site does not have. */
export function recordSighting(draft: Draft, host: string, { driver, id, vm }: Sighting): void {
  if (vm)
    for (const stray of straysIn(draft, host, { name: driver.replace(/\/.*/, ""), vms: [vm], disks: [] }))
      draft.put(stray);
  else for (const stray of draft.find(straysById, id)) if (stray.host === host) draft.delete(stray);
}
