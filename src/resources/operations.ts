// Backups and key rotation, as the API and its clients see them.
import { API_ROOT } from "./api.ts";

export const BACKUP_PATH = `${API_ROOT}/backup`;
export const ROTATION_PATH = `${API_ROOT}/key/rotate`;

export interface Rotation {
  /** The id of the key that is now in force. */
  key: string;
  rows: number;
  /** Whether the key is in store.key, and not in DROVER_KEY. */
  isInFile: boolean;
}
