// What a database adds to the seam when several servers share it. It keeps no time: each server judges by its own clock.
import type { Batch, Contents, Database } from "../database.ts";

/** How the other servers reach one. */
export interface Address {
  url: string;
  /** Of its certificate's key. */
  fingerprint?: string;
}

export interface Leader {
  epoch: number;
  /** Rises for as long as the leader is alive and reaches the database. */
  beats: number;
  /** False once the database knows that the leader has gone. True proves nothing. */
  present: boolean;
  address?: Address;
}

export interface Tail {
  /** In order, and up to date. Absent if the log no longer reaches back that far, or tells another history. */
  batches?: Batch[];
  leader: Leader;
}

/** Every call settles in bounded time. */
export interface SharedDatabase extends Database {
  /** Reads everything, and takes no epoch. */
  read(): Promise<Omit<Contents, "epoch">>;
  /** What has been appended after a revision, and who leads. */
  tail(revision: number): Promise<Tail>;
  /** Takes a new epoch, unless another server has, or the leader has beaten, since `seen`. */
  claim(seen: Leader): Promise<number | undefined>;
  /** Resolves to whether the epoch is still the newest, and this server present under it. */
  beat(epoch: number, address: Address | undefined): Promise<boolean>;
  /** Gives up being present, and fails the calls that are under way. */
  resign(): void;
  /** Tells that there may be something new to tail. It may fail to. */
  onNews(listener: () => void): void;
}
