// What the host that serves a cluster is told, worked out from the store each time.
import type { CloudNetwork, CloudPool, ClusterOrder, Credentials } from "../../resources/cluster-link.ts";
import { specOf } from "../../resources/kind.ts";
import { CLOUD_DRIVER, type ClusterSpec, ownSubnetOf } from "../../resources/kinds/cluster.ts";
import { secretValue } from "../../resources/kinds/secret.ts";
import { selects } from "../../resources/labels.ts";
import { describeRef, keyOf, refOf } from "../../resources/object.ts";
import { Cluster, MachinePool, Network, Secret } from "../../resources/registry.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { View } from "../../store/view.ts";
import { BATCH_SIZE, isDeleting } from "../controller.ts";
import { policyFor } from "../drift/policy.ts";
import { describeUsers } from "../finalizers.ts";
import { machinesByPool } from "../indexes.ts";
import { straysByHost } from "../link/inventory.ts";
import { activePlacement, type StoredMachine } from "../tables.ts";
import { dueByCluster, subnetsByCluster } from "./parts.ts";
import { hostOfCluster, isCloud, Parts, poolsByCluster, type StoredCluster, secretKeyOf } from "./tables.ts";

/** Or what is wrong with the Secret. A value is trimmed, since one read from a file ends with a line break. */
export function credentialsOf(view: View, cluster: StoredCluster): Credentials | string {
  const { secret: name, namespace } = specOf(Cluster, cluster).huawei.credentials;
  const secret = view.get(Secret, secretKeyOf(cluster));
  const named = describeRef({ kind: Secret.kind, namespace, name });
  if (!secret) return `${named} does not exist`;
  const keys = ["accessKey", "secretKey", "securityToken"];
  const [accessKey, secretKey, securityToken] = keys.map((key) => secretValue(specOf(Secret, secret), key)?.trim());
  if (!accessKey || !secretKey) return `${named} has no ${accessKey ? "secretKey" : "accessKey"}`;
  const bad = [accessKey, secretKey, securityToken].findIndex((value) => value && !/^[!-~]+$/.test(value));
  return bad < 0
    ? { accessKey, secretKey, securityToken }
    : `${named} has a ${keys[bad]} that is not one word of ASCII`;
}

function membersOf(view: View, pools: string[], { loadBalancer }: ClusterSpec): StoredMachine[] {
  if (!loadBalancer) return [];
  const isMember = (machine: StoredMachine): boolean =>
    machine.internal?.made !== undefined &&
    !isDeleting(machine) &&
    machine.metadata.namespace === loadBalancer.namespace &&
    selects(loadBalancer.selector, machine.metadata.labels);
  return pools.flatMap((pool) => view.find(machinesByPool, pool).filter(isMember));
}

function networksOf(view: View, cluster: string): CloudNetwork[] {
  return [...view.keys(subnetsByCluster, cluster)].sort().flatMap((key) => {
    const part = view.get(Parts, key)?.part;
    const network = part && view.get(Network, keyOf(part));
    if (part?.sort !== "subnet" || !network) return [];
    const { egress, dns } = specOf(Network, network);
    return { namespace: part.namespace, name: part.name, cidr: part.cidr, egress, dns };
  });
}

function poolsOf(view: View, cluster: string): Record<string, CloudPool> {
  return Object.fromEntries(
    view.find(poolsByCluster, cluster).map((pool) => {
      const { zone = "", architecture = "amd64", volumeType = "GPSSD" } = specOf(MachinePool, pool);
      return [pool.metadata.name, { zone, architecture, volumeType }];
    }),
  );
}

/** The same manifest and access key give it again after a lost store. Someone else's namesake has another. */
function derivedIdentity(spec: ClusterSpec, keys: Credentials | undefined): string {
  return digestOf(spec.cidr, ownSubnetOf(spec), spec.huawei.vpc, keys?.accessKey);
}

export function clusterOrderOf(view: View, cluster: StoredCluster): ClusterOrder {
  const { metadata, status, internal } = cluster;
  const { name, uid } = metadata;
  const spec = specOf(Cluster, cluster);
  const [pools, networks, credentials] = [poolsOf(view, name), networksOf(view, name), credentialsOf(view, cluster)];
  const keys = typeof credentials === "string" ? undefined : credentials;
  const ends = isDeleting(cluster) && describeUsers(view, cluster) === undefined;
  const strays = view.find(straysByHost, hostOfCluster(cluster)).filter((stray) => isCloud(stray) && stray.vm);
  const due = view.find(dueByCluster, name).slice(0, BATCH_SIZE);
  return {
    order: !internal?.surveyed ? "survey" : ends ? "destroy" : "keep",
    ...{ driver: CLOUD_DRIVER, name, uid, revision: internal?.wanted?.revision ?? 0, spec, pools, networks },
    identity: status.identity ?? spec.identity ?? derivedIdentity(spec, keys),
    known: status.identity !== undefined,
    credentials: keys,
    members: membersOf(view, Object.keys(pools), spec)
      .flatMap((machine) => activePlacement(machine)?.vmId ?? [])
      .sort(),
    strays: strays.map(({ id }) => id).sort(),
    releases: Object.fromEntries(due.map((row) => [row.metadata.name, row.part])),
    layout: digestOf(metadata.generation, networks),
    drift: { mode: policyFor(view, refOf(cluster), metadata.owner).mode, carriedOut: internal?.carriedOut },
  };
}
