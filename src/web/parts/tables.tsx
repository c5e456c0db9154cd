// The tables that stand in more than one view.
import type { VNode } from "preact";
import { hashOfObject } from "../../resources/dashboard.ts";
import type { Event } from "../../resources/event.ts";
import { idOf } from "../../resources/object.ts";
import type { Commit, Listed, PoolUse, Tone } from "../../resources/screens.ts";
import { Age, Gauge, ObjectLink, Revision, State } from "./small.tsx";
import { type Row, Table } from "./table.tsx";

function Taints({ of }: { of: string[] }): VNode {
  return (
    <span class="tags">
      {of.map((taint) => (
        <span key={taint} class="tag">
          {taint}
        </span>
      ))}
    </span>
  );
}

function cellsOfUse({ meters, taints }: PoolUse): Row["cells"] {
  const gauges = meters.map((meter) => [meter.label, <Gauge key={meter.label} meter={meter} />]);
  return { ...Object.fromEntries(gauges), Taints: taints.length > 0 && <Taints of={taints} /> };
}

export function cellsOf({ cells, use }: Listed): Row["cells"] {
  const [pool, ...remark] = String(cells.Pool ?? "").split(" ");
  const link = pool && (
    <>
      <ObjectLink to={{ kind: "MachinePool", name: pool }} /> <span class="dim">{remark}</span>
    </>
  );
  return { ...cells, ...(link && { Pool: link }), ...(use && cellsOfUse(use)) };
}

export function ObjectTable({ items, only }: { items: Listed[]; only?: string[] }): VNode {
  const rows = items.map((item) => {
    const all = {
      Name: <ObjectLink to={item.ref} isRow />,
      State: (
        <State tone={item.tone}>
          {item.state}
          {item.hasDrifted && <span class="tag warn">drifted</span>}
        </State>
      ),
      ...cellsOf(item),
      Age: <Age time={item.createdAt} />,
    };
    const cells = Object.fromEntries(Object.entries(all).filter(([heading]) => only?.includes(heading) ?? true));
    return { key: idOf(item.ref), cells };
  });
  return <Table rows={rows} kept={items[0]?.ref.kind === "Machine" ? "Message" : undefined} />;
}

const OUTCOMES: Record<Commit["outcome"], Tone> = { Applied: "idle", Held: "warn", Frozen: "warn", Refused: "bad" };

export function CommitTable({ commits, brief }: { commits: Commit[]; brief?: true }): VNode {
  const hasManySources = new Set(commits.map(({ source }) => source)).size > 1;
  const rows = commits.map(({ source, revision, judgedAt, outcome, isInForce, cells }) => ({
    key: `${source} ${revision} ${judgedAt}`,
    cells: {
      Commit: (
        <a href={hashOfObject({ kind: "Source", name: source })} data-row>
          <Revision of={revision} />
        </a>
      ),
      Source: hasManySources && source,
      Outcome: <State tone={isInForce ? "good" : OUTCOMES[outcome]}>{cells.Outcome}</State>,
      Subject: cells.Subject,
      ...(!brief && { Author: cells.Author, Changes: cells.Changes, Message: cells.Message }),
      Age: <Age time={judgedAt} />,
    },
  }));
  return <Table rows={rows} />;
}

export function EventTable({ events, ofOne }: { events: Event[]; ofOne?: true }): VNode {
  const rows = events.map(({ metadata, type, reason, involvedObject, message }) => ({
    key: metadata.resourceVersion,
    cells: {
      Reason: <State tone={type === "Warning" ? "warn" : "idle"}>{reason}</State>,
      Object: !ofOne && <ObjectLink to={involvedObject} withKind isRow />,
      Message: message,
      Age: <Age time={metadata.creationTimestamp} />,
    },
  }));
  return <Table rows={rows} />;
}
