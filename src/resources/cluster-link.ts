// What passes between the server and the host that serves a Cluster.
import * as z from "zod";
import { type DriftMode, vmDrift } from "./drift.ts";
import { type ClusterSpec, clusterFacts } from "./kinds/cluster.ts";
import { foundVm, tags } from "./vm.ts";

export interface Credentials {
  accessKey: string;
  secretKey: string;
  securityToken?: string;
}

export interface CloudNetwork {
  namespace: string;
  name: string;
  cidr: string;
  egress?: boolean;
  dns?: string[];
}

export interface CloudInterface {
  namespace: string;
  name: string;
  ip: string;
}

/** What a driver makes for a machine, and keeps for as long as the object that it stands for. */
export type ClusterPart = ({ sort: "subnet" } & CloudNetwork) | ({ sort: "port" | "address" } & CloudInterface);

export interface CloudPool {
  zone: string;
  architecture: string;
  volumeType: string;
}

/** All that a host needs to keep one Cluster, credentials included. It is never stored. */
export interface ClusterOrder {
  /** `survey` only looks: nothing is made before the server has stored the identity and heard what is there. */
  order: "survey" | "keep" | "destroy";
  driver: string;
  name: string;
  uid: string;
  revision: number;
  identity: string;
  /** Whether something may have been made under that identity before. */
  known: boolean;
  spec: ClusterSpec;
  /** Absent while the Secret is not in order, and then the host waits. */
  credentials?: Credentials;
  pools: Record<string, CloudPool>;
  networks: CloudNetwork[];
  /** Ids of the vms behind the load balancer, and of those that the store does not know, which are left as they are. */
  members: string[];
  strays: string[];
  /** What to remove, by a key that the report repeats. Absence from a list is never an order. */
  releases: Record<string, ClusterPart>;
  /** Differs whenever the spec or the networks do. */
  layout: string;
  /** `carriedOut` is the last order that the server has heard was carried out. Only a departure from that is drift. */
  drift: { mode: DriftMode; carriedOut?: { revision: number; layout: string } };
}

export type ClusterFacts = z.output<typeof clusterFacts>;

export const clusterReport = z.object({
  name: z.string(),
  uid: z.string(),
  identity: z.string(),
  revision: z.int(),
  /** What the cloud has, which the host says once on each connection before it is given vms to keep there. */
  inventory: z.object({ vms: z.array(foundVm), disks: z.array(tags) }).optional(),
  /** How the last attempt at the order ended. */
  outcome: z
    .object({
      layout: z.string(),
      /** Present if machines can be put in it. */
      facts: clusterFacts.optional(),
      problem: z.string().optional(),
      drift: vmDrift.optional(),
      released: z.array(z.string()).optional(),
      tornDown: z.literal(true).optional(),
    })
    .optional(),
  /** Set while the cloud makes calls wait. */
  throttled: z.string().optional(),
});
export type ClusterReport = z.output<typeof clusterReport>;

/** In the orders for a vm or disk of a Cluster, this stands for the driver. */
export function clusterDriverName(driver: string, cluster: string): string {
  return `${driver}/${cluster}`;
}
