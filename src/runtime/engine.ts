// V8's defaults suit a browser tab. These suit a process whose work comes in bursts and whose heap is nearly all live.
import { setFlagsFromString } from "node:v8";

export function tuneEngine(): void {
  // A burst runs much code for a short time, so inlining costs more to compile than it saves.
  setFlagsFromString("--no-turbo-inlining");
  // Left alone, the heap grows to four times what is live before it is collected.
  setFlagsFromString("--heap-growing-percent=70");
}
