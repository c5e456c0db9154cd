// A port with another security group than its subnet's may be open to anyone, whatever the cluster's own rules say.
import type { Pass } from "./pass.ts";
import { holds, type Segment } from "./segments.ts";
import { addressesOf, portAt } from "./server-record.ts";
import type { Found } from "./servers.ts";

interface Port {
  id: string;
  /** As drift names it. */
  what: string;
  group: string;
}

function portsOf({ server, record }: Found, segments: Segment[]): Port[] {
  return addressesOf(server, record).flatMap(({ name, ip }) => {
    const [id, group] = [portAt(server, ip), segments.find(({ subnet }) => holds(subnet, ip))?.group.id];
    return id && group ? { id, what: `${name} of the server ${record.tags.name}`, group } : [];
  });
}

const listOf = (ids: Array<string | undefined>): string => [...new Set(ids)].sort().join(", ");

/** Resolves to whether it was as it should be. */
async function ensureGroup(pass: Pass, { id, what, group }: Port): Promise<boolean> {
  const single = pass.site.single("port", id);
  const [port] = await single.seen();
  const actual = listOf(port?.security_groups ?? [group]) || "none";
  if (actual === group) return true;
  const summary = `${what} has other security groups`;
  if (!pass.mayChange({ summary, path: "securityGroup", declared: group, actual })) return false;
  await single.send({ route: "PUT /v1/{p}/ports/{id}", ids: [id], body: { port: { security_groups: [group] } } });
  // The old list would have the port cleared for the very groups that were just taken off it.
  pass.site.collection("server").outdate();
  return false;
}

export class PortGroups {
  /** Ports that were right although their server showed these other groups, as those of someone else's interface. */
  #cleared = new Set<string>();

  /** The list of servers shows their groups, so a port is read only if its server has the wrong ones. */
  async ensure(pass: Pass, segments: Segment[], servers: Found[]): Promise<void> {
    const cleared = new Set<string>();
    for (const found of servers) {
      const ports = portsOf(found, segments);
      const shown = found.server.security_groups && listOf(found.server.security_groups.map(({ id }) => id));
      if (shown === undefined || shown === listOf(ports.map(({ group }) => group))) continue;
      for (const port of ports) {
        const key = `${port.id} ${port.group} ${shown}`;
        if (this.#cleared.has(key) || (await pass.branch(() => ensureGroup(pass, port)))) cleared.add(key);
      }
    }
    this.#cleared = cleared;
  }
}
