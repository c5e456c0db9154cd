// What the HTTP API and its clients agree on, besides the kinds.

export const API_ROOT = "/apis/drover/v1";

/** What kubectl takes for the root of a Kubernetes API server. */
export const KUBERNETES_ROOT = "/kubernetes";

/** The value of the Upgrade header that turns a request into a byte stream to a guest. */
export const STREAM_PROTOCOL = "drover-stream";

export const STATUS_CODES = {
  BadRequest: 400,
  Unauthorized: 401,
  Forbidden: 403,
  NotFound: 404,
  NoSuchRoute: 404,
  AlreadyExists: 409,
  Conflict: 409,
  Expired: 410,
  RequestEntityTooLarge: 413,
  UnsupportedMediaType: 415,
  Invalid: 422,
  TooManyRequests: 429,
  InternalError: 500,
  ServiceUnavailable: 503,
} as const;

export type StatusReason = keyof typeof STATUS_CODES;

export interface StatusCause {
  /** The field in the written form, such as `spec.volumes[0].name`. */
  field: string;
  message: string;
  /** For `apply`, the position of the item at fault. */
  item?: number;
}

/** An error, as Kubernetes spells it. */
export interface Status {
  apiVersion: "v1";
  kind: "Status";
  status: "Failure";
  code: number;
  reason: StatusReason;
  message: string;
  details?: { causes: StatusCause[] };
}

/** An error that the server reports as a Status, and that a client rebuilds from one. */
export class ApiError extends Error {
  readonly reason: StatusReason;
  readonly causes: StatusCause[];

  constructor(reason: StatusReason, message: string, causes: StatusCause[] = []) {
    super(message);
    this.reason = reason;
    this.causes = causes;
  }

  toStatus(): Status {
    const { reason, message, causes } = this;
    const details = causes.length > 0 ? { causes } : undefined;
    return {
      apiVersion: "v1",
      kind: "Status",
      status: "Failure",
      code: STATUS_CODES[reason],
      reason,
      message,
      details,
    };
  }
}

export interface List<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: T;
}

export interface WriteOptions {
  /** Write as this Terraform configuration. Without it, the writer is the API. */
  terraform?: string;
  /** Write to an object that has another owner, which stays the owner. */
  force?: boolean;
  /** Take the object over from its owner. */
  adopt?: boolean;
  dryRun?: "All";
}

export interface ListOptions {
  /** Without it, all namespaces. */
  namespace?: string;
  labelSelector?: string;
  /** Equality on paths, such as `metadata.name=web-1` or `involvedObject.kind=Machine`. */
  fieldSelector?: string;
  limit?: number;
  continue?: string;
}
