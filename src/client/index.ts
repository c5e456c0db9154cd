// What the package exports as drover/client.
export { ApiError, type List, type ListOptions, type WatchEvent, type WriteOptions } from "../resources/api.ts";
export type { Event } from "../resources/event.ts";
export { type Kind, type ManifestOf, type ResourceOf, type SpecOf, specOf } from "../resources/kind.ts";
export type { Manifest, Named } from "../resources/object.ts";
export type { Plan } from "../resources/plan.ts";
export * from "../resources/registry.ts";
export { Client, type WatchOptions } from "./client.ts";
export { type Connection, findConnection } from "./connection.ts";
export { type Followed, follow } from "./follow.ts";
