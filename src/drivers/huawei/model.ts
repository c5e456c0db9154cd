// The fields of the cloud's resources that the driver reads, and where each sort is found.
import type { Service } from "./client.ts";
import type { ListCall } from "./paging.ts";

export interface Item {
  id: string;
  name?: string;
  description?: string;
  status?: string;
}

export interface Subnet extends Item {
  vpc_id: string;
  cidr: string;
  /** What the load balancer calls it. All other services use `id`. */
  neutron_subnet_id: string;
}

export interface Rule extends Item {
  direction: string;
  ethertype?: string | null;
  action?: string | null;
  protocol?: string | null;
  multiport?: string | null;
  remote_ip_prefix?: string | null;
  remote_group_id?: string | null;
  remote_address_group_id?: string | null;
  enabled?: boolean;
}

export interface Eip extends Item {
  alias?: string;
  public_ip_address: string;
  port_id?: string | null;
}

export interface Balancer extends Item {
  provisioning_status: string;
  vip_address: string;
  publicips?: Array<{ publicip_id: string; publicip_address: string }>;
}

export interface Address {
  addr: string;
  primary?: boolean;
  "OS-EXT-IPS:type"?: "fixed" | "floating";
  "OS-EXT-IPS:port_id": string;
  "OS-EXT-IPS-MAC:mac_addr"?: string;
}

export interface Server extends Item {
  status: string;
  flavor: { id: string; vcpus: string; ram: string };
  metadata?: Record<string, string | undefined>;
  /** Each is `key=value`. */
  tags?: string[];
  key_name?: string;
  /** Those of all its ports together. */
  security_groups?: Array<{ id?: string }>;
  addresses?: Record<string, Address[]>;
  "OS-EXT-STS:task_state"?: string | null;
  "OS-SRV-USG:launched_at"?: string | null;
  "os-extended-volumes:volumes_attached"?: Array<{ id: string; bootIndex?: string }>;
}

export interface Volume extends Item {
  size: number;
  tags?: Record<string, string | undefined>;
  metadata?: Record<string, string | undefined>;
  attachments?: Array<{ server_id: string }>;
}

export interface Items {
  vpc: Item;
  subnet: Subnet;
  group: Item;
  rule: Rule;
  port: Item & { security_groups?: string[] };
  eip: Eip;
  gateway: Item;
  snat: Item & { network_id: string };
  balancer: Balancer;
  listener: Item & { protocol_port: number };
  pool: Item;
  monitor: Item;
  member: Item & { address: string; protocol_port: number };
  server: Server;
  volume: Volume;
}

export interface Sort {
  service: Service;
  /** Its `{id}`, if any, is the parent's. */
  path: string;
  /** The key that one item stands under. That of a list has an `s` more. */
  one: string;
  paging: ListCall["paging"];
  /** The field, such as `pool_id`, that names its parent. Without a parent, a list is of the whole project. */
  parent?: string;
  /** Set if that field is no filter of the list. */
  unfiltered?: true;
  listPath?: string;
  /** If it differs. The first `{id}` is then the parent's. */
  deletePath?: string;
  /** Whether it stays in lists for a while after its deletion is accepted. */
  lingers?: true;
}

const vpc = { service: "vpc", paging: "marker" } as const;
const nat = { service: "nat", paging: "marker", lingers: true } as const;
const elb = { service: "elb", paging: "marker" } as const;

export const SORTS: Record<keyof Items, Sort> = {
  vpc: { ...vpc, one: "vpc", path: "/v1/{p}/vpcs", lingers: true },
  subnet: {
    ...vpc,
    one: "subnet",
    path: "/v1/{p}/subnets",
    deletePath: "/v1/{p}/vpcs/{id}/subnets/{id}",
    lingers: true,
  },
  port: { ...vpc, one: "port", path: "/v1/{p}/ports" },
  eip: { ...vpc, one: "publicip", path: "/v1/{p}/publicips", lingers: true },
  group: { ...vpc, one: "security_group", path: "/v3/{p}/vpc/security-groups" },
  rule: { ...vpc, one: "security_group_rule", path: "/v3/{p}/vpc/security-group-rules", parent: "security_group_id" },
  gateway: { ...nat, one: "nat_gateway", path: "/v2/{p}/nat_gateways" },
  snat: {
    ...nat,
    one: "snat_rule",
    path: "/v2/{p}/snat_rules",
    parent: "nat_gateway_id",
    deletePath: "/v2/{p}/nat_gateways/{id}/snat_rules/{id}",
  },
  balancer: { ...elb, one: "loadbalancer", path: "/v3/{p}/elb/loadbalancers", lingers: true },
  listener: { ...elb, one: "listener", path: "/v3/{p}/elb/listeners", parent: "loadbalancer_id" },
  pool: { ...elb, one: "pool", path: "/v3/{p}/elb/pools", parent: "listener_id" },
  monitor: { ...elb, one: "healthmonitor", path: "/v3/{p}/elb/healthmonitors", parent: "pool_id", unfiltered: true },
  member: { ...elb, one: "member", path: "/v3/{p}/elb/pools/{id}/members" },
  server: {
    service: "ecs",
    paging: "pageNumber",
    one: "server",
    path: "/v1/{p}/cloudservers",
    listPath: "/v1/{p}/cloudservers/detail",
  },
  volume: {
    service: "evs",
    paging: "marker",
    one: "volume",
    path: "/v2/{p}/cloudvolumes",
    listPath: "/v2/{p}/cloudvolumes/detail",
    lingers: true,
  },
};

/** A filter is not taken on trust, since children bear no mark. The balancer's parts give `pools` for `pool_id`. */
export function isChildOf(item: Item, { parent, unfiltered }: Sort, parentId: string): boolean {
  if (!parent) return true;
  const several = (item as unknown as Record<string, Item[] | undefined>)[parent.replace(/_id$/, "s")];
  const one = (item as unknown as Record<string, string | undefined>)[parent];
  const named = several?.map(({ id }) => id) ?? (one ? [one] : undefined);
  return named ? named.includes(parentId) : !unfiltered;
}

/** What drover wrote on a server or volume under `drover-KEY`: in its metadata, or failing that, in its tags. */
export function labelOf({ tags, metadata }: Server | Volume, key: string): string | undefined {
  const name = `drover-${key}`;
  const tag = Array.isArray(tags) ? tags.find((each) => each.startsWith(`${name}=`))?.split("=")[1] : tags?.[name];
  return metadata?.[name] ?? tag;
}

export function statusOf(item: Item): string {
  return (item as Balancer).provisioning_status ?? item.status ?? "";
}

/** Whether something other than a server is on its way to another state. */
export function isBusy(item: Item): boolean {
  return /^(CREATING|UNKNOWN|PENDING_.*|BINDING|NOTIFY.*|[a-z-]+ing)$/.test(statusOf(item)) && !isBroken(item);
}

export function isBroken(item: Item): boolean {
  return /^(error|inactive|freezed|eip_freezed|bind_error)/i.test(statusOf(item));
}
