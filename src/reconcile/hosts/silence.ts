// What is written when a host falls silent, is fenced or comes back.
import type { Clock } from "../../runtime/clock.ts";
import { type EventText, recordEvent, warning } from "../../store/events.ts";
import type { Draft, View } from "../../store/view.ts";
import { poolsByHost } from "../capacity.ts";
import { type Host, Hosts } from "../tables.ts";

export function tellPools(draft: Draft, host: string, clock: Clock, event: EventText): void {
  for (const pool of draft.find(poolsByHost, host)) recordEvent(draft, clock, pool, event);
}

export function markSilent(draft: Draft, host: Host, silence: "Silent" | "Lost", clock: Clock): Host {
  const { name } = host.metadata;
  if (!host.silence) tellPools(draft, name, clock, warning("HostLost", `host ${name} has stopped reporting`));
  return draft.put({ ...host, silence });
}

/** A host that has never reported can be fenced too, so that a store that was lost need not wait for it. */
export function markFenced(draft: Draft, name: string, clock: Clock): void {
  const host: Host = draft.get(Hosts, name) ?? { kind: "Host", metadata: { name }, drivers: {} };
  if (!host.fenced) tellPools(draft, name, clock, warning("HostFenced", `host ${name} is known to run nothing`));
  draft.put<Host>({ ...host, silence: "Lost", fenced: true, unheard: undefined });
}

/** Whether so many hosts are silent that the fault may be the server's. Fenced hosts and idle ones do not count. */
export function isMassOutage(view: View): boolean {
  const hosts = [...view.all(Hosts)].filter(
    ({ metadata, fenced }) => !fenced && view.count(poolsByHost, metadata.name) > 0,
  );
  const silent = hosts.filter(({ silence }) => silence).length;
  return silent >= 2 && silent * 3 > hosts.length;
}
