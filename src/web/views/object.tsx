// One object's page.
import type { VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { hashOf, LINE_PATH } from "../../resources/dashboard.ts";
import { describeRef, idOf, keyOf, type ObjectRef } from "../../resources/object.ts";
import type { Description, ObjectScreen } from "../../resources/screens.ts";
import { Around } from "../context.ts";
import { Age, Card, Empty, Facts, numeral, ObjectLink, Revision, State } from "../parts/small.tsx";
import { Table } from "../parts/table.tsx";
import { CommitTable, cellsOf, EventTable, ObjectTable } from "../parts/tables.tsx";
import { call } from "../server.ts";
import { SerialConsole } from "./console.tsx";
import { DriftCard } from "./drift.tsx";
import { SourceTrouble, SyncButton } from "./source.tsx";

/** The line comes a moment after the rest, since the server has to read the file for it. */
function Declaration({ of, file, revision }: { of: ObjectRef; file: string; revision: string | undefined }): VNode {
  const { secret } = useContext(Around);
  const [line, setLine] = useState<number>();
  useEffect(() => {
    call(secret, "GET", `${LINE_PATH}?${new URLSearchParams({ of: idOf(of) })}`)
      .then(async (response) => setLine((await response.json()).line))
      .catch(() => setLine(undefined));
  }, []);
  return (
    <>
      <code>{line ? `${file}:${line}` : file}</code> at <Revision of={revision} />
    </>
  );
}

function About({ object }: { object: Description }): VNode {
  const { ref, declared, owner, createdAt } = object;
  const { Name: _, ...facts } = object.facts;
  const { Message: __, ...cells } = cellsOf(object);
  const { file, revision } = declared;
  const linked = {
    Owner: owner ? <ObjectLink to={owner} withKind /> : facts.Owner,
    "Declared in": file && <Declaration key={`${file} ${revision}`} of={ref} file={file} revision={revision} />,
  };
  const created = (
    <>
      <Age time={createdAt} /> ago
    </>
  );
  return (
    <Card title="About">
      <Facts of={{ ...cells, ...linked, ...facts, ...linked, Created: created }} />
    </Card>
  );
}

const ON_ONE_POOL = ["Name", "State", "Class", "Addresses", "Message", "Age"];

function Related({ object: { ref, attachments, machines, source } }: { object: Description }): VNode {
  const rows = attachments.map((each) => ({
    key: idOf(each.ref),
    cells: { Object: <ObjectLink to={each.ref} withKind isRow />, ...each.cells },
  }));
  return (
    <>
      {ref.kind === "Machine" && (
        <Card title="Attachments">
          {rows.length > 0 ? <Table rows={rows} /> : <Empty title="No volumes or interfaces" />}
        </Card>
      )}
      {machines && (
        <Card
          title="Machines"
          aside={
            machines.total > 0 && <a href={hashOf({ path: "Machine", of: idOf(ref) })}>All {numeral(machines.total)}</a>
          }
        >
          {machines.total > 0 ? (
            <ObjectTable items={machines.items} only={ref.kind === "MachinePool" ? ON_ONE_POOL : undefined} />
          ) : (
            <Empty title="No machines" />
          )}
        </Card>
      )}
      {source && (
        <Card title="Commits">
          {source.commits.length > 0 ? <CommitTable commits={source.commits} /> : <Empty title="No commits" />}
        </Card>
      )}
    </>
  );
}

function Conditions({ object }: { object: Description }): VNode {
  const rows = object.conditions.map(({ type, status, reason, message, lastTransitionTime }) => ({
    key: type,
    cells: { Type: type, Value: status, Reason: reason, Message: message, Age: <Age time={lastTransitionTime} /> },
  }));
  return (
    <Card title="Conditions">
      <Table rows={rows} />
    </Card>
  );
}

/** The plan or the errors say these at length. */
const TOLD_BY_SOURCE = ["Held", "Frozen", "Refused"];

function Why({ object: { tone, cells, conditions } }: { object: Description }): VNode | null {
  const ready = conditions.find(({ type }) => type === "Ready");
  if (!cells.Message || !ready || TOLD_BY_SOURCE.includes(ready.reason)) return null;
  const isReady = ready.status === "True";
  return (
    <Card title={isReady ? "Note" : `Why it is not ready: ${ready.reason}`} tone={isReady ? "warn" : tone}>
      <p class="text">{isReady ? cells.Message : ready.message}</p>
    </Card>
  );
}

export function ObjectView({ screen: { ref, object, drift, events } }: { screen: ObjectScreen }): VNode {
  const eventCard = (
    <Card title="Events">{events.length > 0 ? <EventTable events={events} ofOne /> : <Empty title="No events" />}</Card>
  );
  return (
    <>
      <div class="heading">
        <h1>
          <a class="dim" href={hashOf({ path: ref.kind })}>
            {ref.kind}
          </a>{" "}
          {ref.namespace === "default" ? ref.name : keyOf(ref)}
        </h1>
        {object && <State tone={object.tone}>{object.state}</State>}
        {object?.source && <SyncButton name={ref.name} />}
      </div>
      {object?.source && <SourceTrouble name={ref.name} status={object.source.status} />}
      {object && <Why object={object} />}
      {drift.map((item) => (
        <DriftCard key={item.level} item={item} />
      ))}
      {object ? (
        <div class="columns sided">
          <div class="stack">
            <Related object={object} />
            {ref.kind === "Machine" && <SerialConsole key={object.uid} machine={object} />}
            <Conditions object={object} />
            {eventCard}
          </div>
          <div class="stack">
            <About object={object} />
            <Card title="Spec">
              <pre class="text">{object.spec}</pre>
            </Card>
            {object.status && (
              <Card title="Status">
                <pre class="text">{object.status}</pre>
              </Card>
            )}
          </div>
        </div>
      ) : (
        <>
          <div class="card">
            <Empty title={`${describeRef(ref)} was not found`}>
              It is gone, has yet to be declared, or is beyond this token.
            </Empty>
          </div>
          {events.length > 0 && eventCard}
        </>
      )}
    </>
  );
}
