// Machines and pools in, placements and reasons out.
import { Batch, type PoolsOfGroup } from "./batch.ts";
import type { Constraints, Pool } from "./constraints.ts";
import type { Fleet } from "./fleet.ts";

export type Decision<Demand> = { demand: Demand; constraints: Constraints } & (
  | { pool: Pool; reason?: undefined }
  | { pool?: undefined; reason: () => string }
);

/**
 * Decides like machines together, since taking turns with others would keep putting their ranking out of date. They
 * share one `constraints`, and one reason, which is worked out only if it is asked for.
 */
export function* placeBatch<Demand extends { constraints: Constraints }>(
  demands: Iterable<Demand>,
  fleet: Fleet,
  poolsOfGroup: PoolsOfGroup,
): Generator<Decision<Demand>> {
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
    let explanation: string | undefined;
    const reason = (): string => (explanation ??= fleet.explain(constraints));
    let isRefused = false;
    for (const demand of line) {
      const pool: Pool | undefined = isRefused ? undefined : batch.place(constraints);
      isRefused = !pool;
      yield pool ? { demand, constraints, pool } : { demand, constraints, reason };
    }
  }
}
