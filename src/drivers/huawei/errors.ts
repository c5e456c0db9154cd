// What an error of the cloud's means. The code decides before the status, which is often misleading.

/** `unknown`: the call may or may not have been carried out. `noCapacity`: sold out, or past a quota. */
export type Meaning = "throttled" | "notFound" | "noCapacity" | "spentToken" | "noSuchApi" | "rejected" | "unknown";

const CODES: Partial<Record<Meaning, string[]>> = {
  throttled: ["APIGW.0308", "Common.1503", "Common.0024"],
  noCapacity: [
    ...["Ecs.0001", "Ecs.0013", "Ecs.0021", "Ecs.0067", "VPC.0114", "VPC.0521", "VPC.0604", "ELB.8905"],
    ...["Ecs.0018", "Ecs.0044", "Ecs.0319"],
  ],
  spentToken: ["Ecs.0122", "Ecs.0124"],
  // It comes with 400 when a gateway is deleted.
  notFound: ["NAT.0105"],
  // It comes with 404, but says nothing about the resource.
  noSuchApi: ["APIGW.0101"],
  // These say "still in use", with 500.
  rejected: ["VPC.0208", "VPC.0209", "VPC.0516"],
};

export function meaningOf(code: string | undefined, status: number): Meaning {
  const [byCode] = Object.entries(CODES).find(([, codes]) => codes.includes(code ?? "")) ?? [];
  if (byCode) return byCode as Meaning;
  if (status === 429) return "throttled";
  // Without a code, a 404 may be a proxy's.
  if (status === 404 && code) return "notFound";
  return status >= 400 && status < 500 && status !== 408 ? "rejected" : "unknown";
}

export class CloudError extends Error {
  readonly meaning: Meaning;
  /** Whether this or an earlier attempt at the same call may have been carried out. */
  mayHaveActed: boolean;

  constructor(meaning: Meaning, message: string) {
    super(message);
    this.meaning = meaning;
    this.mayHaveActed = meaning === "unknown";
  }
}

export function means(error: unknown, meaning: Meaning): error is CloudError {
  return error instanceof CloudError && error.meaning === meaning;
}

/** For `catch`: what is not there is no error. */
export function unlessGone(error: unknown): undefined {
  if (!means(error, "notFound")) throw error;
}

interface ErrorBody {
  error_code?: unknown;
  error_msg?: unknown;
  error?: ErrorBody;
  code?: unknown;
  message?: unknown;
}

/** Reads any of the three shapes that the services use. */
export function complaintIn(body: ErrorBody | undefined): { code?: string; message?: string } {
  const text = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
  const { error_code, error_msg, code, message } = body?.error ?? body ?? {};
  return { code: text(error_code) ?? text(code), message: text(error_msg) ?? text(message) };
}
