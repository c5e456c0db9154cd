import { textOf } from "../yaml/scalars.ts";
import { claim, providerId } from "./metadata.ts";
import { all, fields, ifGiven, isGiven, nameTo, oneOf, only, type Rule, refused, serverWritten, to } from "./rules.ts";

const IPV4_ONLY = "only IPv4 is configured";
const NO_PEERING = "Networks cannot be peered; give a machine an interface on each";
const NO_PREFIXES = "there are no Prefixes; without this field the address comes from the Network";

const ipv4 = only(["IPv4"], IPV4_ONLY);

/** A list of which drover can take one item. */
function single(rule: Rule, why: string): Rule {
  return ({ value, from, into }, out) => {
    if (isGiven(value) && !Array.isArray(value)) return out.refuse(from, "must be a list");
    const [first, ...others] = (value ?? []) as unknown[];
    // A patch replaces a list whole.
    if (out.isPatch && value !== undefined) rule({ value: null, from, into }, out);
    rule({ value: first ?? undefined, from: [...from, 0], into }, out);
    if (others.length > 0) out.refuse([...from, 1], `is not supported: ${why}`);
  };
}

function address(toText: (written: string) => string = (written) => written): Rule {
  return (at, out) => {
    const text = textOf(at.value);
    if (text?.includes(":")) refused(IPV4_ONLY)(at, out);
    else to("ip")({ ...at, value: text === undefined ? at.value : toText(text) }, out);
  };
}

const ipSource = all(
  oneOf("value", "ephemeral"),
  fields({
    value: address(),
    ephemeral: fields({
      prefixTemplate: fields({
        metadata: refused("there is no Prefix to carry it"),
        spec: fields({
          ipFamily: ipv4,
          prefix: ifGiven(address((prefix) => prefix.replace(/\/32$/, ""))),
          prefixLength: only(["32"], "an interface has one address"),
          parentRef: refused(NO_PREFIXES),
          parentSelector: refused(NO_PREFIXES),
        }),
      }),
    }),
  }),
);

const publicAddress = { type: only(["Public"], "it must be Public"), ipFamily: ipv4 };

export const virtualIpSpec: Rule = fields({ ...publicAddress, targetRef: claim });

const ephemeralVirtualIp = fields({
  virtualIPTemplate: fields({
    metadata: fields({ creationTimestamp: serverWritten, labels: refused("the address is no object of its own") }),
    spec: fields({
      ...publicAddress,
      reclaimPolicy: only(["Delete"], "to keep the address, declare a VirtualIP and name it in virtualIPRef"),
    }),
  }),
});

export function interfaceSpec(providerID: Rule): Rule {
  return fields({
    providerID,
    networkRef: nameTo("network"),
    ipFamilies: single(ipv4, IPV4_ONLY),
    ips: single(ipSource, "an interface has one IPv4 address"),
    virtualIP: all(
      oneOf("virtualIPRef", "ephemeral"),
      fields({
        virtualIPRef: nameTo("publicIpFrom"),
        ephemeral: all(ephemeralVirtualIp, (at, out) => to("publicIp")({ ...at, value: at.value && true }, out)),
      }),
    ),
    prefixes: refused("no prefixes are routed to an interface"),
    attributes: refused("there is no provider to pass them to"),
    machineRef: claim,
  });
}

export const networkSpec: Rule = fields({
  providerID: providerId,
  peerings: refused(NO_PEERING),
  incomingPeerings: refused(NO_PEERING),
});
