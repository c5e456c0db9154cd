import { MachinePool } from "../../resources/registry.ts";
import type { HostSummary } from "../../resources/wire.ts";
import type { View } from "../../store/view.ts";
import { hostOf, poolsByHost } from "../capacity.ts";
import { machinesByHost } from "../indexes.ts";
import { straysByHost } from "../link/inventory.ts";
import { Hosts } from "../tables.ts";
import { isAbsent } from "./recovery.ts";

/** Every host that a pool names or that has reported, but those that are fenced and have no pool left. */
export function summarizeHosts(view: View): HostSummary[] {
  const reported = [...view.all(Hosts)].filter(({ fenced }) => !fenced).map(({ metadata }) => metadata.name);
  const names = new Set([...reported, ...Array.from(view.all(MachinePool), hostOf)]);
  return [...names].sort().map((name) => {
    const host = view.get(Hosts, name);
    return {
      name,
      state: isAbsent(view, name) ? "Absent" : host?.fenced ? "Fenced" : (host?.silence ?? "Ready"),
      connectedAt: host?.connectedAt,
      pools: [...view.keys(poolsByHost, name)].sort(),
      machines: view.count(machinesByHost, name),
      strays: view.find(straysByHost, name).filter(({ vm }) => vm).length,
    };
  });
}
