// Machines and pools in, placements and reasons out, for callers that keep no fleet between batches.
import { Batch } from "./batch.ts";
import type { Constraints, Pool } from "./constraints.ts";
import { Fleet } from "./fleet.ts";

export type Decision<Demand> = { demand: Demand } & (
  | { pool: Pool; reason?: undefined }
  | { pool?: undefined; reason: string }
);

/** Decides like machines together, since taking turns with others would keep putting their ranking out of date. */
export function* placeBatch<Demand extends { constraints: Constraints }>(
  demands: Iterable<Demand>,
  pools: Iterable<Pool>,
  poolsOfGroup: (group: string) => Iterable<string>,
): Generator<Decision<Demand>> {
  const fleet = new Fleet();
  for (const pool of pools) fleet.set(pool);
  const lines = new Map<string, Demand[]>();
  for (const demand of demands) {
    const signature = JSON.stringify(demand.constraints);
    const line = lines.get(signature);
    if (line) line.push(demand);
    else lines.set(signature, [demand]);
  }
  const batch = new Batch(fleet, poolsOfGroup);
  for (const line of lines.values()) {
    const { constraints } = line[0] as Demand;
    let reason: string | undefined;
    for (const demand of line) {
      const pool = reason === undefined ? batch.place(constraints) : undefined;
      if (pool) {
        yield { demand, pool };
      } else {
        reason ??= fleet.explain(constraints);
        yield { demand, reason };
      }
    }
  }
}
