import { ApiError } from "../resources/api.ts";
import { describeProblem } from "../resources/manifest.ts";
import { describeRef } from "../resources/object.ts";
import { formatPath } from "../resources/schema.ts";
import type { Refusal } from "./steps.ts";

export const REFUSALS_SHOWN = 100;

export interface ItemRefusal extends Refusal {
  /** The position of the manifest at fault. Absent for an object that is pruned. */
  item?: number;
}

/** `Machine web-1: spec.image: cannot change`, or `Machine web-1 is protected`. */
export function describeRefusal(refusal: Refusal): string {
  return `${describeRef(refusal.ref)}${refusal.path.length > 0 ? ":" : ""} ${describeProblem(refusal)}`;
}

export function errorFor(refusals: readonly ItemRefusal[]): ApiError {
  const shown = refusals.slice(0, REFUSALS_SHOWN);
  const causes = shown.map(({ path, message, item }) => ({ field: formatPath(path), message, item }));
  return new ApiError(refusals[0]?.reason ?? "Invalid", shown.map(describeRefusal).join("\n"), causes);
}
