// The trash, as hosts report it and as the API shows it.
import * as z from "zod";
import { API_ROOT } from "./api.ts";
import { objectName } from "./field.ts";
import { DEFAULT_NAMESPACE } from "./object.ts";
import { tags } from "./vm.ts";

export const TRASH_KEPT_MS = 7 * 24 * 60 * 60 * 1000;
export const TRASH_PATH = `${API_ROOT}/trash`;

/** A vm with its boot disk if it has a `placement`, and otherwise a disk. */
export const trashItem = z.object({
  tags: tags.extend({ placement: z.number().nonnegative().optional() }),
  trashedAt: z.number().min(0).max(1e15),
  bytes: z.number().nonnegative().optional(),
});
export type TrashItem = z.output<typeof trashItem>;

/** `return` puts into the trash what is out of it and that no object has. */
const trashVerb = z.enum(["restore", "return", "purge"]);

export interface TrashOrder {
  order: z.output<typeof trashVerb>;
  driver: string;
  id: string;
  sort: "vm" | "disk";
}

/** Without a problem, the order has been carried out. */
export const trashReport = z.object({ id: z.string(), order: trashVerb, problem: z.string().optional() });
export type TrashReport = z.output<typeof trashReport>;

const trashName = z.strictObject({
  kind: z.enum(["Machine", "Volume"]),
  namespace: objectName.default(DEFAULT_NAMESPACE),
  name: objectName,
});

/** Without an `id`, it takes the newest of that name. */
export const restoreRequest = trashName.extend({ id: z.string().optional(), replace: z.boolean().optional() });
export type RestoreRequest = z.output<typeof restoreRequest>;

/** It names ids, so that nothing is purged that came to the trash after its sender looked. */
export const purgeRequest = trashName.extend({ ids: z.array(z.string()).min(1) });
export type PurgeRequest = z.output<typeof purgeRequest>;

export interface TrashSummary extends z.output<typeof trashName> {
  id: string;
  host: string;
  pool: string;
  bytes?: number;
  /** The ids of the ephemeral volumes that a machine had. */
  volumes?: string[];
  deletedAt: string;
  expiresAt: string;
  state: "Kept" | "Restoring" | "Purging";
  problem?: string;
}
