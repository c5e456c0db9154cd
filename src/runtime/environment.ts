import type { Clock } from "./clock.ts";
import type { Log } from "./log.ts";
import type { Random } from "./random.ts";

/** What every long-lived part is handed in place of the globals. */
export interface Environment {
  clock: Clock;
  random: Random;
  log: Log;
}
