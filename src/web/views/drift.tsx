// Drift, as diffs that lead from what was found back to what is declared.
import type { VNode } from "preact";
import type { DriftField, DriftItem } from "../../resources/drift.ts";
import { describeOwner, idOf } from "../../resources/object.ts";
import type { DriftScreen } from "../../resources/screens.ts";
import { Pager } from "../parts/controls.tsx";
import { Age, Card, Empty, ObjectLink, Revision, State } from "../parts/small.tsx";
import { Table } from "../parts/table.tsx";

function shown(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, undefined, 2) ?? "(not set)");
}

function FieldDiff({ field: { path, declared, actual, sensitive } }: { field: DriftField }): VNode {
  return (
    <div class="diff">
      <code>{path}</code>
      <del>
        <span>− found</span>
        <pre>{sensitive ? "(another sensitive value)" : shown(actual)}</pre>
      </del>
      <ins>
        <span>+ declared</span>
        <pre>{sensitive ? "(sensitive)" : shown(declared)}</pre>
      </ins>
    </div>
  );
}

export function DriftCard({ item }: { item: DriftItem }): VNode {
  const { object, summary, fields, by, since, state, note, owner, file, revision } = item;
  return (
    <section class="card drift" aria-label={`Drift of ${idOf(object)}`}>
      <div class="card-head">
        <h2>
          <ObjectLink to={object} withKind isRow /> <span class="plain">{summary}</span>
        </h2>
        <span class="dim">
          <Age time={since} /> ago{by && `, by ${by}`}
        </span>
      </div>
      {fields.map((field) => (
        <FieldDiff key={field.path} field={field} />
      ))}
      <div class="card-foot">
        <span>
          <State tone={state === "Healing" ? "busy" : "warn"}>{state}</State> <span class="dim">{note}</span>
        </span>
        {owner && (
          <span class="dim">
            Declared by {describeOwner(owner)}
            {file && (
              <>
                {" "}
                in <code>{file}</code> at <Revision of={revision} />
              </>
            )}
          </span>
        )}
      </div>
    </section>
  );
}

export function DriftView({ screen }: { screen: DriftScreen }): VNode {
  const suspended = screen.suspensions.map(({ object, until, by, reason }) => ({
    key: idOf(object),
    cells: {
      Object: <ObjectLink to={object} withKind isRow />,
      Until: new Date(until).toLocaleString(),
      By: by,
      Message: reason,
    },
  }));
  return (
    <>
      <div class="heading">
        <h1>Drift</h1>
        <Pager page={screen} />
      </div>
      {screen.items.map((item) => (
        <DriftCard key={`${item.level} ${idOf(item.object)}`} item={item} />
      ))}
      {screen.total === 0 && (
        <div class="card">
          <Empty title="No drift">
            What drover has already undone is among the <a href="#/events?search=Healed">events</a>.
          </Empty>
        </div>
      )}
      {suspended.length > 0 && (
        <Card title="Suspended">
          <Table rows={suspended} />
        </Card>
      )}
    </>
  );
}
