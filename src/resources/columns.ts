import { conditionOf, isReady, type Resource } from "./object.ts";

/** The Ready condition as table cells. The message shows only while something is amiss. */
export function readyColumns(object: Resource<unknown>): Record<string, string | undefined> {
  const ready = conditionOf(object, "Ready");
  return { Ready: ready?.status, Message: isReady(object) ? undefined : ready?.message };
}
