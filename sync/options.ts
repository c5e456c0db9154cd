import type { Writer } from "../src/apply/writer.ts";
import type { Environment } from "../src/runtime/environment.ts";
import type { Store } from "../src/store/store.ts";

export interface SyncOptions {
  environment: Environment;
  store: Store;
  writer: Writer;
  /** Holds a disposable copy of each remote repository. */
  folder: string;
  /** Absolute. Local repositories and folders at or below these may be followed, and no others. */
  localPaths: string[];
  /** Holds the age identities of trusted sources that name none. */
  ageKeyFile?: string;
}
