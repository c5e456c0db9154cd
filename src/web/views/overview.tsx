// The first view: does the fleet match Git, and if not, why?
import type { VNode } from "preact";
import { hashOf } from "../../resources/dashboard.ts";
import type { Concern, Listed, OverviewScreen, Standing, StateCount, Tone } from "../../resources/screens.ts";
import { Card, Empty, Gauge, Lines, Mark, numeral, ObjectLink, State } from "../parts/small.tsx";
import { CommitTable, EventTable, ObjectTable } from "../parts/tables.tsx";

const STATES: Record<string, Tone> = { Running: "good", Stopped: "idle", Pending: "warn", Unknown: "bad" };
const POOL_COLUMNS = ["Name", "State", "Machines", "CPU", "Memory", "Taints"];
const SOURCES_NAMED = 4;

function SourceLine({ source: { ref, cells } }: { source: Listed }): VNode {
  return (
    <p>
      <ObjectLink to={ref} withKind /> follows <code>{cells.Location}</code>
      {cells.Revision ? (
        <>
          , and <code>{cells.Revision}</code> is in force
        </>
      ) : (
        ", and nothing is in force yet"
      )}
    </p>
  );
}

function ConcernItem({ concern: { tone, title, lines, action, hash } }: { concern: Concern }): VNode {
  return (
    <li>
      <Mark tone={tone} />
      <div>
        <h2>{title}</h2>
        <Lines class="causes" of={lines} />
      </div>
      <a class="button" href={hash} aria-label={`${action}: ${title}`} data-row>
        {action}
      </a>
    </li>
  );
}

function Verdict({ screen: { sources, concerns }, standing }: { screen: OverviewScreen; standing: Standing }): VNode {
  return (
    <section class={`card verdict ${standing.tone}`} aria-label="Verdict">
      <div class="verdict-head">
        <Mark tone={standing.tone} />
        <div>
          <h1 aria-live="polite">{standing.headline}</h1>
          {sources.slice(0, SOURCES_NAMED).map((source) => (
            <SourceLine key={source.ref.name} source={source} />
          ))}
          {sources.length > SOURCES_NAMED && <a href={hashOf({ path: "Source" })}>All {sources.length} sources</a>}
          {sources.length === 0 && (
            <p>
              No Source is in sight, so nothing is compared with Git. <code>drover serve --repo URL</code> follows a
              repository.
            </p>
          )}
        </div>
      </div>
      {concerns.length > 0 && (
        <ul class="concerns">
          {concerns.map((concern) => (
            <ConcernItem key={`${concern.hash} ${concern.tone}`} concern={concern} />
          ))}
        </ul>
      )}
    </section>
  );
}

function Machines({ states }: { states: StateCount[] }): VNode {
  const total = states.reduce((sum, { count }) => sum + count, 0);
  const largestFirst = states.toSorted((one, other) => other.count - one.count);
  return (
    <section class="card figure wide" aria-label="Machines">
      <h2>Machines</h2>
      <div class="tally">
        <a class="big" href={hashOf({ path: "Machine" })}>
          {numeral(total)}
        </a>
        {largestFirst.map(({ state, count }) => (
          <a key={state} href={hashOf({ path: "Machine", state })}>
            <State tone={STATES[state] ?? "busy"}>
              {numeral(count)} {state}
            </State>
          </a>
        ))}
      </div>
      <span class="track">
        {largestFirst.map(({ state, count }) => (
          <span key={state} class={STATES[state] ?? "busy"} style={{ flex: `${count} 0 4px` }} />
        ))}
      </span>
    </section>
  );
}

export function Overview({ screen, standing }: { screen: OverviewScreen; standing: Standing }): VNode {
  const { states, capacity, pools, commits, events } = screen;
  const all = (path: string, label: string): VNode => <a href={hashOf({ path })}>{label}</a>;
  return (
    <>
      <Verdict screen={screen} standing={standing} />
      <div class="figures">
        <Machines states={states} />
        {capacity.map((meter) => (
          <section key={meter.label} class="card figure" aria-label={meter.label}>
            <h2>{meter.label}</h2>
            <div class="tally">
              <span class="big">{meter.share === undefined ? meter.text : `${Math.round(meter.share * 100)}%`}</span>
              {meter.share === undefined ? <span class="dim">no cap</span> : <Gauge meter={meter} />}
            </div>
          </section>
        ))}
      </div>
      <div class="columns">
        <Card title="Fullest pools" aside={pools.total > 0 && all("MachinePool", `All ${numeral(pools.total)}`)}>
          {pools.total > 0 ? (
            <ObjectTable items={pools.items} only={POOL_COLUMNS} />
          ) : (
            <Empty title="No pools">A machine needs a MachinePool to run on.</Empty>
          )}
        </Card>
        <Card title="Latest commits" aside={commits.length > 0 && all("commits", "All")}>
          {commits.length > 0 ? <CommitTable commits={commits} brief /> : <Empty title="No commits" />}
        </Card>
      </div>
      <Card title="Latest events" aside={events.length > 0 && all("events", "All")}>
        {events.length > 0 ? <EventTable events={events} /> : <Empty title="No events" />}
      </Card>
    </>
  );
}
