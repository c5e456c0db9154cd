// V8's defaults suit a browser tab. These suit a process whose work comes in bursts and whose heap is nearly all live.
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/**
 * How far the heap may grow between two full collections, by the size that it has reached. Left alone, a small one is
 * collected every few megabytes, and a large one grows to four times what is live.
 */
const GROWTH = [
  { belowMiB: 64, percent: 300 },
  { belowMiB: 900, percent: 70 },
  { belowMiB: Number.POSITIVE_INFINITY, percent: 40 },
];

export function tuneEngine(): void {
  // A burst runs much code for a short time, so inlining costs more to compile than it saves.
  setFlagsFromString("--no-turbo-inlining");
  let inForce: number | undefined;
  const paceCollections = (): void => {
    const usedMiB = getHeapStatistics().used_heap_size / 2 ** 20;
    const percent = GROWTH.find(({ belowMiB }) => usedMiB < belowMiB)?.percent;
    if (percent !== inForce) setFlagsFromString(`--heap-growing-percent=${percent}`);
    inForce = percent;
  };
  paceCollections();
  new PerformanceObserver(paceCollections).observe({ entryTypes: ["gc"] });
}
