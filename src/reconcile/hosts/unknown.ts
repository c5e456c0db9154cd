import type { Verdict } from "../../resources/conditions.ts";
import type { View } from "../../store/view.ts";
import { Hosts } from "../tables.ts";

/** The Ready condition of a host's pools and machines while it does not report. */
export function silenceVerdict(view: View, name: string): Verdict | undefined {
  const host = view.get(Hosts, name);
  if (!host?.silence) return undefined;
  return host.fenced
    ? { status: "False", reason: "HostFenced", message: `host ${name} is fenced` }
    : { status: "Unknown", reason: "HostLost", message: `host ${name} has stopped reporting` };
}
