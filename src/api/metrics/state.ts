// The state of the fleet as gauges. Each is read from a sum that the store keeps up, so a scrape scans nothing but Sources.
import { Gauge, type Registry } from "prom-client";
import { Notices } from "../../../sync/alerts/outbox.ts";
import { recoveryVerdict } from "../../reconcile/hosts/recovery.ts";
import { Hosts, Machines, Strays } from "../../reconcile/tables.ts";
import { Drifts, hasEnded } from "../../resources/drift.ts";
import { conditionOf } from "../../resources/object.ts";
import type { Table } from "../../resources/records.ts";
import { KINDS, MachinePool, Source } from "../../resources/registry.ts";
import { defineTally, type RowOf, type View } from "../../store/view.ts";
import type { Parts } from "../parts.ts";

type Sample = [labels: Record<string, string>, value: number];

/** The `usual` values show even at zero, so that an alert on them has a series. */
function countBy<T extends Table>(
  table: T,
  label: string,
  usual: string[],
  valueIn: (row: RowOf<T>) => string | undefined,
): (view: View) => Sample[] {
  const tally = defineTally(table, (row) => [["", { [valueIn(row) ?? ""]: 1 }]], valueIn);
  const zeros = Object.fromEntries(usual.map((value) => [value, 0]));
  return (view) =>
    Object.entries({ ...zeros, ...view.sum(tally, "") }).flatMap(([value, count]): Sample[] =>
      value ? [[{ [label]: value }, count]] : [],
    );
}

const machines = countBy(Machines, "state", ["Pending", "Running", "Unknown"], ({ status }) => status.state);
const pools = countBy(MachinePool, "ready", ["True", "False", "Unknown"], (pool) => {
  return conditionOf(pool, "Ready")?.status ?? "Unknown";
});
const hosts = countBy(Hosts, "state", ["Ready", "Silent", "Lost"], (host) =>
  host.unheard ? "Absent" : host.fenced ? "Fenced" : (host.silence ?? "Ready"),
);
const drift = countBy(Drifts, "level", ["object", "reality"], (each) => (hasEnded(each) ? undefined : each.level));

function sources(view: View): Sample[] {
  return Array.from(view.all(Source), (source) => {
    const { status, reason = "" } = conditionOf(source, "Ready") ?? {};
    return [{ source: source.metadata.name, reason }, Number(status === "True")];
  });
}

export function addStateGauges(registers: Registry[], parts: Parts): void {
  const { store } = parts;
  function gauge(name: string, help: string, read: (view: View) => number | Sample[], labelNames: string[] = []): void {
    new Gauge({
      name: `drover_${name}`,
      help,
      labelNames,
      registers,
      collect(): void {
        this.reset();
        const samples = read(store.glance);
        if (typeof samples === "number") this.set(samples);
        else for (const [labels, value] of samples) this.set(labels, value);
      },
    });
  }
  const sizes = (view: View): Sample[] => KINDS.map((table) => [{ kind: table.kind }, view.size(table)]);
  gauge("leader", "1 while this server leads and its store takes writes.", () => Number(store.writable));
  gauge("store_revision", "The last revision that is durable.", () => store.durable.revision);
  gauge("recovering", "1 while nothing new starts, after a lost or restored store.", (view) => {
    return Number(recoveryVerdict(view) !== undefined);
  });
  gauge("source_ready", "1 if the Source's newest commit is in force.", sources, ["source", "reason"]);
  gauge("drift", "Objects and guests that are not as declared.", drift, ["level"]);
  gauge("machines", "Machines by state.", machines, ["state"]);
  gauge("pools", "Pools by their Ready condition.", pools, ["ready"]);
  gauge("hosts", "Hosts that have ever reported, by state.", hosts, ["state"]);
  gauge("strays", "Guests, disks and interfaces that no object stands for.", (view) => view.size(Strays));
  gauge("objects", "Objects by kind.", sizes, ["kind"]);
  gauge("alerts_waiting", "News that has yet to reach an Alert's receiver.", (view) => view.size(Notices));
  gauge("queue_length", "Work that waits for a controller.", () => parts.backlog?.() ?? 0);
}
