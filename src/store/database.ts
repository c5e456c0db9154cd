/** Rows as text, by id. An absent body removes the row. */
export interface Batch {
  ids: string[];
  bodies: Array<string | undefined>;
  /** The version of each row's last write, so that every server tells watchers of a removal under the same one. */
  revisions?: number[];
  /** The version of the last write in the batch. */
  revision: number;
}

export interface Contents {
  /** Oldest first. */
  bodies: string[];
  revision: number;
  /** Higher than that of any earlier load, by any server. */
  epoch: number;
}

/** The one asynchronous seam under the store. */
export interface Database {
  /**
   * Reads everything and takes a new epoch, which ends the right to append of whoever had the last. It may
   * hand the first rows to `take` as it goes, in place of returning them, so that they are decoded meanwhile.
   */
  load(take?: (bodies: string[]) => void): Promise<Contents>;
  /** Stores the batch whole or not at all, and resolves once it would survive a power cut. It may empty the lists. */
  append(batch: Batch, epoch: number): Promise<void>;
  /** Erases the earlier versions of rows, which free pages and logs keep. It may be called during an append. */
  scrub?(): Promise<void>;
  close(): Promise<void>;
}
