// Which pools a machine may go to, room aside.

import type { SpecOf } from "../resources/kind.ts";
import { selects } from "../resources/labels.ts";
import { mayUseBridge } from "../resources/networking.ts";
import type { Machine, MachinePool } from "../resources/registry.ts";
import { getOwn } from "../runtime/own.ts";
import type { Amounts, Budget } from "./room.ts";

type Toleration = SpecOf<typeof Machine>["tolerations"][number];
type Taint = SpecOf<typeof MachinePool>["taints"][number];

export interface Pool {
  name: string;
  host: string;
  driver: string;
  architecture: string;
  ready: boolean;
  /** The higher is filled first. Absent means 0. */
  priority?: number;
  shortOfDisk?: boolean;
  /** The bridges that its host allows. Absent if its guests have no real network, and then any will do. */
  bridges?: readonly string[];
  /** The folders that its host has for volumes. Absent if any will do. */
  folders?: readonly string[];
  /** Whether its guests reach those of other hosts on private Networks. */
  joinsNetworks?: boolean;
  /** No toleration gets a machine onto a drained pool. */
  drained?: boolean;
  /** Those that it is reserved for. */
  namespaces?: readonly string[];
  labels: Readonly<Record<string, string>>;
  taints: readonly Taint[];
  budgets: readonly [own: Budget, ...shared: Budget[]];
}

/** Where a disk is. Without `pool`, any pool of that driver on that host can reach it. */
export interface Site {
  host: string;
  driver: string;
  pool?: string;
}

/** Machines of one group are spread evenly over the values of a pool label, which are called domains. */
export interface Spread {
  label: string;
  group: string;
  hard: boolean;
}

export interface Constraints {
  needs: Amounts;
  /** Set only if some pool is reserved for it, so that all other namespaces share their rankings. */
  namespace?: string;
  pool?: string;
  selector: Readonly<Record<string, string>>;
  tolerations: readonly Toleration[];
  hasImage: boolean;
  /** A driver that its image has nothing for. */
  unbootableOn?: string;
  /** Why each pool that has just failed to make it did so. */
  refusals?: Readonly<Record<string, string>>;
  volumes: readonly Site[];
  staysJoined?: boolean;
  bridges?: readonly string[];
  folders?: readonly string[];
  /** What its class and its image ask for. If they disagree, no pool will do. */
  architectures: readonly string[];
  spread?: Spread;
  /** Any other pool counts as full, so a spread rule still sees it. */
  offer?: Offer;
}

/** Some of the pools. Offers of one name must include the same ones. */
export interface Offer {
  name: string;
  includes(pool: Pool): boolean;
}

export function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value, effect }) =>
      (key === "" || key === taint.key) &&
      (effect === "" || effect === taint.effect) &&
      (operator === "Exists" || value === taint.value),
  );
}

export function domainOf({ labels }: Pick<Pool, "labels">, spread: Spread | undefined): string | undefined {
  return spread && getOwn(labels, spread.label);
}

/** Among folders, the one for volumes that have limits or an image and name no folder. */
export const DATA_FOLDER = "";

export const AWAY_FROM_VOLUMES = "away from its volumes";
export const NOT_NAMED = "not the one named";
export const NOT_SELECTED = "not selected";

/** Why the pool is out of the question, in words that follow a count; undefined if it is not. */
export function objection(constraints: Constraints, pool: Pool): string | undefined {
  if (constraints.pool !== undefined && constraints.pool !== pool.name) return NOT_NAMED;
  if (!selects(constraints.selector, pool.labels)) return NOT_SELECTED;
  if (pool.namespaces && !pool.namespaces.includes(constraints.namespace ?? "")) return "reserved for other namespaces";
  if (!constraints.volumes.every((site) => reaches(pool, site))) return AWAY_FROM_VOLUMES;
  for (const architecture of constraints.architectures)
    if (architecture !== pool.architecture) return `not ${architecture}`;
  const barred = constraints.bridges?.find((use) => pool.bridges && !mayUseBridge(pool.bridges, use));
  if (barred) return `without --allow-bridge ${barred}`;
  const lacking = constraints.folders?.find((folder) => pool.folders?.includes(folder) === false);
  if (lacking !== undefined)
    return lacking === DATA_FOLDER ? "without volume classes or images" : `without --volume-folder ${lacking}`;
  if (constraints.staysJoined && !pool.joinsNetworks) return "unable to join its Networks";
  const { spread } = constraints;
  if (spread?.hard && domainOf(pool, spread) === undefined) return `without the label ${spread.label}`;
  if (pool.driver === constraints.unbootableOn) return `in need of an image for ${pool.driver}`;
  const refusal = getOwn(constraints.refusals, pool.name);
  if (refusal !== undefined) return `that refused it (${refusal})`;
  if (pool.drained) return "drained";
  if (!pool.ready) return "not ready";
  if (pool.shortOfDisk) return "short of disk";
  if (!pool.taints.every((taint) => tolerates(constraints.tolerations, taint))) return "tainted";
  return constraints.hasImage || pool.driver === "simulated" ? undefined : "in need of an image";
}

function reaches(pool: Pick<Pool, "name" | "host" | "driver">, site: Site): boolean {
  return pool.host === site.host && pool.driver === site.driver && (site.pool ?? pool.name) === pool.name;
}
