// A host's word that it has a machine's vm brings it that machine's user data. So the word counts only on a pool of
// that host to which the scheduler could have sent the machine anyway.
import { specOf } from "../../resources/kind.ts";
import { selects } from "../../resources/labels.ts";
import { SERVER_HOST } from "../../resources/link.ts";
import { Machine, MachinePool } from "../../resources/registry.ts";
import type { View } from "../../store/view.ts";
import { hostOf } from "../capacity.ts";
import type { StoredMachine } from "../tables.ts";

/** Why the machine may not be taken to be on that pool, in words that follow "which". */
export function doubtAbout(view: View, machine: StoredMachine, at: { host: string; pool: string }): string | undefined {
  const declared = view.get(MachinePool, at.pool);
  if (!declared || hostOf(declared) !== at.host) return "has to be declared again";
  if (at.host === SERVER_HOST) return undefined;
  if (declared.spec.namespaces?.includes(machine.metadata.namespace as string) === false)
    return "is reserved for other namespaces";
  const { pool, poolSelector } = specOf(Machine, machine);
  if (pool === undefined ? selects(poolSelector, declared.metadata.labels) : pool === at.pool) return undefined;
  return `its spec rules out; if host ${at.host} is to be believed, set spec.pool to ${at.pool}`;
}
