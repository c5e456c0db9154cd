// Objects are never changed in place, so like ones can share their parts, and what is worked out from those.

const RECENT_KEPT = 8;

/** Gives the same result again for the very same arguments as one of the last few calls. Bursts are of like objects. */
export function rememberRecent<Given extends unknown[], Result>(
  workOut: (...given: Given) => Result,
): (...given: Given) => Result {
  const recent: Array<{ given: Given; result: Result }> = [];
  // Apart from the search, which then needs no list of its arguments.
  const add = (...given: Given): Result => {
    const result = workOut(...given);
    if (recent.unshift({ given, result }) > RECENT_KEPT) recent.pop();
    return result;
  };
  return (...given) => {
    search: for (const known of recent) {
      if (known.given.length !== given.length) continue;
      for (let at = 0; at < given.length; at++) if (known.given[at] !== given[at]) continue search;
      return known.result;
    }
    return add(...given);
  };
}

/** Works a value out once for each object, and keeps it no longer than the object. */
export function rememberFor<Given extends object, Result>(workOut: (given: Given) => Result): (given: Given) => Result {
  const results = new WeakMap<Given, Result>();
  return (given) => {
    if (!results.has(given)) results.set(given, workOut(given));
    return results.get(given) as Result;
  };
}

const EMPTY: never[] = [];

/** For a list that will be kept. One that has been pushed to holds room for 16 more items. */
export function snug<T>(items: T[]): T[] {
  return items.length === 0 ? EMPTY : items.slice();
}
