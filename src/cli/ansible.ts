// Machines as an Ansible inventory in YAML form, with a group for each label.
import type { ResourceOf } from "../resources/kind.ts";
import { DEFAULT_NAMESPACE } from "../resources/object.ts";
import type { Machine } from "../resources/registry.ts";

type Hosts = Record<string, object>;

/** Ansible wants group names that are Python identifiers. */
function groupName(label: string, value: string): string {
  return `${label}_${value}`.replace(/\W/g, "_").replace(/^\d/, "_$&");
}

export function inventoryOf(machines: Array<ResourceOf<typeof Machine>>): object {
  const hosts: Hosts = {};
  const groups = new Map<string, { hosts: Hosts }>();
  for (const { metadata, spec, status } of machines) {
    const { name, namespace, labels = {} } = metadata;
    // Neither a name nor a namespace can hold an underscore, so no two machines come to share a name.
    const host = namespace === DEFAULT_NAMESPACE ? name : `${name}_${namespace}`;
    hosts[host] = {
      ansible_host: status.networkInterfaces?.[0]?.ip,
      drover_name: name,
      drover_namespace: namespace,
      drover_class: spec.class,
      drover_pool: status.pool,
      drover_state: status.state,
      drover_labels: labels,
    };
    for (const [label, value] of Object.entries(labels)) {
      const group = groups.get(groupName(label, value)) ?? { hosts: {} };
      group.hosts[host] = {};
      groups.set(groupName(label, value), group);
    }
  }
  return { all: { hosts, children: Object.fromEntries(groups) } };
}
