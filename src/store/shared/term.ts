/** One stretch for which this server leads. */
export interface Term {
  readonly epoch: number;
  /** Whether no other server can have taken over for want of heartbeats. If one could have, the term ends. */
  holds(): boolean;
  /** Resolves if the database, asked after this call, says that the term goes on. */
  confirm(): Promise<void>;
  end(cause: string): void;
}
