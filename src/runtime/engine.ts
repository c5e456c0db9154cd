// V8's defaults suit a browser tab. These suit a process whose work comes in bursts and whose heap is nearly all live.
import { PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/** A heap may grow by this much between two full collections, if that is within the two shares. */
const SLACK_BYTES = 96 * 2 ** 20;
const [LEAST_GROWTH_PERCENT, MOST_GROWTH_PERCENT] = [70, 400];

/** Left alone, a large heap grows to four times what is live, and a small one is collected every few megabytes. */
function paceCollections(): void {
  const percent = Math.round((100 * SLACK_BYTES) / getHeapStatistics().used_heap_size);
  setFlagsFromString(
    `--heap-growing-percent=${Math.max(LEAST_GROWTH_PERCENT, Math.min(percent, MOST_GROWTH_PERCENT))}`,
  );
}

export function tuneEngine(): void {
  // A burst runs much code for a short time, so inlining costs more to compile than it saves.
  setFlagsFromString("--no-turbo-inlining");
  paceCollections();
  new PerformanceObserver(paceCollections).observe({ entryTypes: ["gc"] });
}
