// Tells whoever listens how each append went. Without a listener it costs nothing.
import { channel } from "node:diagnostics_channel";
import type { Clock } from "../runtime/clock.ts";

export interface AppendTime {
  elapsedMs: number;
  failed: boolean;
}

export const appendTimes = channel("drover.store.append");

export function timeAppend(clock: Clock, append: () => Promise<void>): Promise<void> {
  if (!appendTimes.hasSubscribers) return append();
  const started = clock.elapsed();
  const tell = (failed: boolean) => (): void =>
    appendTimes.publish({ elapsedMs: clock.elapsed() - started, failed } satisfies AppendTime);
  const appending = append();
  appending.then(tell(false), tell(true));
  return appending;
}
