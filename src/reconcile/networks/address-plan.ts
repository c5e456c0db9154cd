// Which addresses a Network lets an interface ask for, and which it hands out unasked.
import { hash } from "node:crypto";
import { type AddressRange, addressNumber, holds, parseRange } from "../../resources/address-ranges.ts";
import { type ResourceOf, specOf } from "../../resources/kind.ts";
import { keyOf } from "../../resources/object.ts";
import { Network } from "../../resources/registry.ts";

/** On a Network without a range, a guest takes the block that its address is in for its subnet, or else the /24. */
const BLOCKS = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"] as const;

function blockAround(ip: string): string {
  const address = addressNumber(ip);
  return BLOCKS.find((block) => holds(parseRange(block) as AddressRange, address)) ?? ip.replace(/\d+$/, "0/24");
}

export class AddressPlan {
  /** The range that it allocates from. */
  readonly cidr: string;
  readonly #isOpen: boolean;
  /** How many places `at` has. */
  readonly size: number;
  readonly #isBridged: boolean;
  readonly #usable: AddressRange;
  readonly #gateway: number | undefined;
  readonly #ranges: AddressRange[];
  readonly #macPrefix: string;

  constructor(network: ResourceOf<typeof Network>) {
    const { cidr, bridge, gateway, allocate } = specOf(Network, network);
    this.cidr = cidr ?? BLOCKS[0];
    this.#isOpen = cidr === undefined;
    const { first, last } = parseRange(this.cidr) as AddressRange;
    // On a private network, the first host address is that of DHCP.
    this.#usable = { first: first + (bridge ? 1 : 2), last: last - 1 };
    this.#gateway = gateway === undefined ? undefined : addressNumber(gateway);
    this.#isBridged = bridge !== undefined;
    this.#ranges =
      !bridge && allocate.length === 0 ? [this.#usable] : allocate.map((range) => parseRange(range) as AddressRange);
    this.size = this.#ranges.reduce((sum, range) => sum + range.last - range.first + 1, 0);
    this.#macPrefix = `52:${hash("sha256", keyOf(network.metadata)).slice(0, 2)}`;
  }

  /** On a private network the gateway can only be a guest, so there an interface may ask for its address. */
  permits(ip: string): boolean {
    if (this.#isOpen) {
      const { first, last } = parseRange(blockAround(ip)) as AddressRange;
      const isForHosts = !/^(0|127|169\.254|22[4-9]|2[3-5]\d)\./.test(ip);
      return isForHosts && holds({ first: first + 1, last: last - 1 }, addressNumber(ip));
    }
    return holds(this.#usable, addressNumber(ip)) && !(this.#isBridged && addressNumber(ip) === this.#gateway);
  }

  allocates(ip: string): boolean {
    return this.#ranges.some((range) => holds(range, addressNumber(ip)));
  }

  subnetOf(ip: string): string {
    return this.#isOpen ? blockAround(ip) : this.cidr;
  }

  /** The address to hand out at this place, unless it is one that is kept back. */
  at(place: number): number | undefined {
    let left = place;
    for (const range of this.#ranges) {
      const address = range.first + left;
      if (address <= range.last) return holds(this.#usable, address) && address !== this.#gateway ? address : undefined;
      left -= range.last - range.first + 1;
    }
    return undefined;
  }

  /** Locally administered, and as unique on the network as the address is. */
  macFor(ip: string): string {
    return [this.#macPrefix, ...ip.split(".").map((octet) => Number(octet).toString(16).padStart(2, "0"))].join(":");
  }
}

const plans = new WeakMap<object, AddressPlan>();

export function planOf(network: ResourceOf<typeof Network>): AddressPlan {
  const plan = plans.get(network.spec) ?? new AddressPlan(network);
  plans.set(network.spec, plan);
  return plan;
}
