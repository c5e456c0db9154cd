import type { Metadata, ObjectRef } from "./object.ts";

/** Something that happened to an object. Only drover writes events, and it keeps the newest. */
export interface Event {
  apiVersion: string;
  kind: "Event";
  metadata: Pick<Metadata, "name" | "namespace" | "resourceVersion" | "creationTimestamp">;
  involvedObject: ObjectRef & { uid?: string };
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

export const EVENTS_KEPT = 10_000;
