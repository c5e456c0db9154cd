// What the API says of a drain.

/** The type of the condition that a pool has while it is drained. */
export const DRAINED = "Drained";

/** `local` is to another pool of the same host, with no copy. `stopped` copies a machine that is off anyway. */
export type MoveWay = "local" | "live" | "restart" | "stopped";

/** Why a machine that has to leave its pool is still there. */
export type Obstacle = "Pinned" | "NeedsRestart" | "NoRoom" | "Queued" | "Busy" | "Retrying";

export interface DrainForecast {
  machines: Array<{
    /** As `NAMESPACE/NAME`. */
    machine: string;
    ready: boolean;
    outcome: MoveWay | Obstacle;
    /** Where it would go. */
    pool?: string;
    /** Why it would not. */
    message?: string;
  }>;
  /** Those that no machine uses, which stay. */
  volumes: string[];
}
