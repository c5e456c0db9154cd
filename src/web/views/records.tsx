// What has happened: commits and events.
import type { VNode } from "preact";
import { hashOfObject } from "../../resources/dashboard.ts";
import type { CommitsScreen, EventsScreen } from "../../resources/screens.ts";
import { Pager, Search } from "../parts/controls.tsx";
import { Empty } from "../parts/small.tsx";
import { CommitTable, EventTable } from "../parts/tables.tsx";

export function CommitsView({ screen }: { screen: CommitsScreen }): VNode {
  return (
    <>
      <div class="heading">
        <h1>Commits</h1>
        {screen.holding.map((name) => (
          <a key={name} class="button primary" href={hashOfObject({ kind: "Source", name })}>
            Review what Source {name} holds
          </a>
        ))}
        <Pager page={screen} />
      </div>
      <div class="card">
        {screen.total > 0 ? (
          <CommitTable commits={screen.items} />
        ) : (
          <Empty title="No commit has been judged">Each commit of a Source shows here, with what became of it.</Empty>
        )}
      </div>
    </>
  );
}

export function EventsView({ screen }: { screen: EventsScreen }): VNode {
  return (
    <>
      <div class="heading">
        <h1>Events</h1>
      </div>
      <div class="toolbar">
        <Search hint="Search object, reason, message, or warning" />
        <Pager page={screen} />
      </div>
      <div class="card">{screen.total > 0 ? <EventTable events={screen.items} /> : <Empty title="No events" />}</div>
    </>
  );
}
