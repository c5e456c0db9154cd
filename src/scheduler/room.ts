// How much a pool can still take.

/** Whole numbers by resource: cpu in millicores, memory in bytes, machines, and extended resources. */
export type Amounts = Readonly<Record<string, number>>;

/** A cap on what is in use. Pools on one host share the `used` of that host's budget. */
export interface Budget {
  /** What is not named has no cap. */
  capacity: Amounts;
  used: Record<string, number>;
}

export interface Room {
  /** How many more machines with these needs fit. */
  count: number;
  /** The resource that runs out first. */
  tightest?: string;
}

const BUILT_IN = new Set(["cpu", "memory", "machines"]);

/** The first budget is the pool's own, and only it can offer an extended resource. */
export function roomFor(needs: Amounts, budgets: readonly Budget[]): Room {
  let count = Number.POSITIVE_INFINITY;
  let tightest: string | undefined;
  for (const budget of budgets) {
    for (const name in needs) {
      const need = needs[name] as number;
      const capacity = Object.hasOwn(budget.capacity, name)
        ? budget.capacity[name]
        : budget === budgets[0] && !BUILT_IN.has(name)
          ? 0
          : undefined;
      if (capacity === undefined || need <= 0) continue;
      const fits = Math.max(0, Math.floor((capacity - amountOf(budget.used, name)) / need));
      if (fits >= count) continue;
      count = fits;
      tightest = name;
    }
  }
  return { count, tightest };
}

export function take(needs: Amounts, budgets: readonly Budget[]): void {
  for (const { used } of budgets) for (const name in needs) used[name] = amountOf(used, name) + amountOf(needs, name);
}

function amountOf(amounts: Amounts, name: string): number {
  return Object.hasOwn(amounts, name) ? (amounts[name] as number) : 0;
}
