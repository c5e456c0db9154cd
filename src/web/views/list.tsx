// The objects of one kind.
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { hashOf, type Place } from "../../resources/dashboard.ts";
import { describeRef, parseId } from "../../resources/object.ts";
import type { ListScreen } from "../../resources/screens.ts";
import { Around } from "../context.ts";
import { Pager, Search } from "../parts/controls.tsx";
import { Empty, numeral } from "../parts/small.tsx";
import { ObjectTable } from "../parts/tables.tsx";

/** The kinds that have a tab of their own. */
const TITLES: Record<string, string> = { Machine: "Machines", MachinePool: "Pools" };

function Chip({ to, isOn, label, count }: { to: Place; isOn: boolean; label: string; count?: number }): VNode {
  return (
    <a class="chip" href={hashOf({ ...to, page: undefined })} aria-current={isOn ? "true" : undefined}>
      {label} {count !== undefined && <span class="dim">{numeral(count)}</span>}
    </a>
  );
}

export function ListView({ screen }: { screen: ListScreen }): VNode {
  const { place } = useContext(Around);
  const { kind, kinds, states, items } = screen;
  const isAskedFor = ({ state }: { state: string }): boolean => state === place.state;
  const choices = place.state && !states.some(isAskedFor) ? [...states, { state: place.state, count: 0 }] : states;
  const total = states.reduce((sum, { count }) => sum + count, 0);
  return (
    <>
      <div class="heading">
        <h1>{TITLES[kind] ?? "Objects"}</h1>
        {!TITLES[kind] && (
          <nav class="chips" aria-label="Kinds">
            {kinds
              .filter((each) => !TITLES[each])
              .map((each) => (
                <Chip key={each} to={{ path: each }} isOn={each === kind} label={each} />
              ))}
          </nav>
        )}
      </div>
      <div class="toolbar">
        <Search hint={kind === "Machine" ? "Search name, label, pool, class, address" : "Search"} />
        <nav class="chips" aria-label="Filters">
          {place.of && <Chip to={{ ...place, of: undefined }} isOn label={`${describeRef(parseId(place.of))} ×`} />}
          <Chip to={{ ...place, state: undefined }} isOn={!place.state} label="All" count={total} />
          {choices.map(({ state, count }) => (
            <Chip key={state} to={{ ...place, state }} isOn={state === place.state} label={state} count={count} />
          ))}
        </nav>
        <Pager page={screen} />
      </div>
      <div class="card">
        {items.length > 0 ? (
          <ObjectTable items={items} />
        ) : place.search || place.state || place.of ? (
          <Empty title="Nothing matches">
            <a href={hashOf({ path: kind })}>Show all</a>
          </Empty>
        ) : (
          <Empty title={`There is no ${kind}`}>One that is declared shows here at once.</Empty>
        )}
      </div>
      <Pager page={screen} />
    </>
  );
}
