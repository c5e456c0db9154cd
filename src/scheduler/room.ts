// How much a pool can still take.

/** Whole numbers by resource: cpu in millicores, memory and disk in bytes, machines, and extended resources. */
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
  /** The same before rounding down, which tells how close one is to fitting. */
  exact: number;
  /** The resource that runs out first. */
  tightest?: string;
}

const BUILT_IN = new Set(["cpu", "memory", "disk", "machines"]);

/** An extended resource may be called `constructor`, which every object inherits. */
function amountOf(amounts: Amounts, name: string): number | undefined {
  const amount = amounts[name];
  return typeof amount === "number" ? amount : undefined;
}

/** The first budget is the pool's own, and only it can offer an extended resource. */
export function roomFor(needs: Amounts, budgets: readonly Budget[]): Room {
  let exact = Number.POSITIVE_INFINITY;
  let tightest: string | undefined;
  for (const budget of budgets) {
    for (const name in needs) {
      const need = needs[name] as number;
      const capacity =
        amountOf(budget.capacity, name) ?? (budget === budgets[0] && !BUILT_IN.has(name) ? 0 : undefined);
      if (capacity === undefined || need <= 0) continue;
      const fits = Math.max(0, (capacity - (amountOf(budget.used, name) ?? 0)) / need);
      if (fits >= exact) continue;
      exact = fits;
      tightest = name;
    }
  }
  return { count: Math.floor(exact), exact, tightest };
}

const LEAST_NEEDS: Amounts = { cpu: 1, memory: 1, machines: 1 };

/** Whether not even a part of any machine would fit. */
export function isExhausted(budgets: readonly Budget[]): boolean {
  return roomFor(LEAST_NEEDS, budgets).exact === 0;
}

export function fitsWhenEmpty(needs: Amounts, budgets: readonly Budget[]): boolean {
  const emptied = budgets.map(({ capacity }) => ({ capacity, used: {} }));
  return roomFor(needs, emptied).count > 0;
}

export function take(needs: Amounts, budgets: readonly Budget[]): void {
  for (const { used } of budgets) {
    for (const name in needs) if (needs[name]) used[name] = (amountOf(used, name) ?? 0) + needs[name];
  }
}
