// The audit trail, as the API and its clients see it.
import { API_ROOT } from "./api.ts";

export const AUDIT_PATH = `${API_ROOT}/audit`;

/** Who did what. No part of it may hold a sensitive value. */
export interface Deed {
  by: string;
  action: string;
  /** An id such as `Machine/default/web-1`, or empty if the deed concerns many, which `detail` then names. */
  object: string;
  detail: string;
}

export interface AuditRecord extends Deed {
  time: string;
  /** Orders the records, among themselves and with the resourceVersions of objects. */
  revision: number;
}

export interface AuditQuery {
  /** Text that `by` must hold. */
  by?: string;
  /** Text that `object` or `detail` must hold. */
  object?: string;
  action?: string;
  since?: string;
  /** Only records with a higher revision. */
  after?: number;
  /** Only so many of the newest. */
  limit?: number;
}
