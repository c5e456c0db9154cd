// V8's defaults suit a browser tab. These suit a process whose work comes in bursts and whose heap is nearly all live.
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const USUAL_GROWTH_PERCENT = 70;
/** How far a server's heap may grow between two full collections, whatever its size. */
const [LEAST_GROWTH_MIB, MOST_GROWTH_MIB] = [128, 450];

function setGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

export function tuneEngine(): void {
  // A burst runs much code for a short time, so inlining all but the least functions costs more to compile than it saves.
  setFlagsFromString("--max-inlined-bytecode-size=30");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=90");
  // Left alone, the heap grows to four times what is live before it is collected.
  setGrowth(USUAL_GROWTH_PERCENT);
}

/** With one share for all sizes, a small heap is collected again and again in a burst, and a large one too late. */
export function paceCollections(): void {
  let inForce = USUAL_GROWTH_PERCENT;
  const pace = (): void => {
    const usedMiB = getHeapStatistics().used_heap_size / 2 ** 20;
    const growthMiB = Math.max(LEAST_GROWTH_MIB, Math.min((usedMiB * USUAL_GROWTH_PERCENT) / 100, MOST_GROWTH_MIB));
    const percent = Math.max(30, 10 * Math.round((10 * growthMiB) / usedMiB));
    if (percent !== inForce) setGrowth(percent);
    inForce = percent;
  };
  pace();
  new PerformanceObserver(pace).observe({ entryTypes: ["gc"] });
}
