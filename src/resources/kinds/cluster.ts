import * as z from "zod";
import { isOnLoopback } from "../../runtime/host-range.ts";
import { type AddressRange, addressText, parseRange, spans } from "../address-ranges.ts";
import { readyColumns } from "../columns.ts";
import { field, ipAddress, labels, objectName, reference, shortName, word } from "../field.ts";
import { defineKind } from "../kind.ts";

/** The driver whose pools stand in a Cluster. */
export const CLOUD_DRIVER = "huawei";

export const cloudName = z.string().regex(/^\w[-\w.]{0,63}$/, "must be letters, digits, '-', '_' and '.'");

const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

const privateRange = z
  .string()
  .refine(
    (cidr) => /\/(8|9|1\d|2[0-8])$/.test(cidr) && PRIVATE_RANGES.some((range) => spans(range, cidr)),
    `must be a range of /28 or more within ${PRIVATE_RANGES.join(", ")}, given by its first address`,
  );

/** Requests carry user data, so they travel in clear only within this computer. */
function isEndpoint(text: string): boolean {
  const url = URL.parse(text.replaceAll("{service}", "ecs"));
  if (!url || url.username || url.password || /[?#]/.test(text)) return false;
  return url.protocol === "https:" || (url.protocol === "http:" && isOnLoopback(url));
}

const port = z.int().min(1).max(65_535);

const ingressRule = z
  .strictObject({
    from: field(
      z.string().refine((cidr) => cidr.includes("/") && parseRange(cidr), "must be a range such as 203.0.113.0/24"),
      "Who may connect. 0.0.0.0/0 is the whole world.",
    ),
    protocol: field(word("TCP", "UDP", "ICMP").default("TCP"), "Protocol to let in."),
    port: field(port.optional(), "Port to open. ICMP has none."),
    endPort: field(port.optional(), "Opens all ports from port to this one."),
    network: field(
      z
        .string()
        .regex(/^([-a-z0-9]{1,63}\/)?[-a-z0-9.]{1,253}$/, "must be NAME or NAMESPACE/NAME")
        .optional(),
      "Only for machines on this Network, as NAME or NAMESPACE/NAME. Without it, for all.",
    ),
  })
  .refine(({ protocol, port }) => (protocol === "ICMP") === (port === undefined), {
    path: ["port"],
    message: "is needed for TCP and UDP, and only for those",
  })
  .refine(({ port = Number.POSITIVE_INFINITY, endPort }) => endPort === undefined || endPort > port, {
    path: ["endPort"],
    message: "must be above port",
  });

const loadBalancer = z.strictObject({
  selector: field(
    labels.refine((given) => Object.keys(given).length > 0, "needs at least one label"),
    "Labels of the machines that are its members.",
  ),
  namespace: field(shortName.default("default"), "Namespace of those machines."),
  ports: field(
    z
      .array(
        z.strictObject({
          port: field(port, "TCP port to listen on."),
          targetPort: field(port.optional(), "Port of the members. Without it, the same."),
        }),
      )
      .min(1)
      .max(10)
      .refine((ports) => new Set(ports.map((each) => each.port)).size === ports.length, "has a port twice"),
    "What it forwards.",
  ),
  public: field(
    z.boolean().default(false),
    "Gives it a public address, which opens its ports to the world. A change makes a new load balancer.",
  ),
});

const immutable = { change: "immutable" } as const;

const huawei = z.strictObject({
  region: field(shortName, "Region, such as ap-southeast-1.", immutable),
  projectId: field(cloudName, "Id of the account's project in that region.", immutable),
  endpoint: field(
    z.string().max(2048).refine(isEndpoint, "must be an https URL, or an http one on loopback").optional(),
    "Replaces the base URL of every service. {service} in it stands for the service's name.",
  ),
  credentials: field(
    z.strictObject({
      secret: reference("Secret", "A Secret with accessKey, secretKey and, for temporary keys, securityToken."),
      namespace: field(shortName.default("default"), "Namespace of that Secret."),
    }),
    "What requests are signed with.",
  ),
  vpc: field(cloudName.optional(), "Id of a VPC of yours to use. It is never changed or deleted.", immutable),
  bandwidthMbps: field(
    z.int().min(1).max(2000).default(100),
    "Of each new public address, which is billed by traffic.",
  ),
});

const spec = z
  .strictObject({
    cidr: field(privateRange, "Range of the VPC. Each Network that its machines use must lie within it.", immutable),
    subnet: field(
      privateRange.optional(),
      "For the gateway, the load balancer and machines without an interface. Without it, the last sixteenth of cidr, and no less than a /24.",
      immutable,
    ),
    dns: field(
      z.array(ipAddress).max(5).default(["100.125.1.250"]),
      "Name servers of each new subnet whose Network names none.",
    ),
    natGateway: field(z.boolean().default(true), "Lets its own subnet, and Networks with egress, reach the outside."),
    ingress: field(z.array(ingressRule).max(40).default([]), "What may reach machines from outside their own subnet."),
    loadBalancer: field(loadBalancer.optional(), "A load balancer whose members follow a selector."),
    host: field(
      objectName.optional(),
      "The agent that calls the cloud. Without it, the server itself does.",
      immutable,
    ),
    routed: field(z.boolean().default(false), "That host can reach the VPC's private addresses, as through a VPN."),
    identity: field(
      cloudName.optional(),
      "With its name, marks all that it owns in the cloud. Without it, one follows from its ranges and the access key. Read once, before anything is made.",
    ),
    huawei: field(huawei, "Where in Huawei Cloud it is."),
  })
  .refine(({ cidr, subnet }) => subnet === undefined || spans(cidr, subnet), {
    path: ["subnet"],
    message: "must lie within cidr",
  });

export type ClusterSpec = z.output<typeof spec>;

export function ownSubnetOf({ cidr, subnet }: ClusterSpec): string {
  const whole = Number(cidr.split("/")[1]);
  const prefix = Math.max(whole, Math.min(whole + 4, 24));
  return subnet ?? `${addressText((parseRange(cidr) as AddressRange).last + 1 - 2 ** (32 - prefix))}/${prefix}`;
}

export const clusterFacts = z.object({
  vpc: field(z.string().optional(), "Id of the VPC."),
  subnet: field(z.string().optional(), "Range of its own subnet."),
  natAddress: field(z.string().optional(), "The address that the outside sees its machines at."),
  endpoint: field(z.string().optional(), "Address and first port of the load balancer."),
  members: field(z.number().optional(), "How many machines are behind the load balancer."),
});

export const Cluster = defineKind({
  kind: "Cluster",
  plural: "clusters",
  shortNames: [],
  namespaced: false,
  description: "A private network in a cloud, with its gateway and load balancer, for pools to put machines in.",
  spec,
  status: z.object({
    identity: field(z.string().optional(), "The identity that it has in the cloud."),
    ...clusterFacts.shape,
  }),
  privileged: () => true,
  columns: (cluster) => ({
    Region: cluster.spec.huawei.region,
    CIDR: cluster.spec.cidr,
    Endpoint: cluster.status.endpoint,
    ...readyColumns(cluster),
  }),
});
