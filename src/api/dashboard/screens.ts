// From a place to what is shown there.
import { type Place, placeIn } from "../../resources/dashboard.ts";
import type { Event } from "../../resources/event.ts";
import { describeRef, idOf, parseId, type Resource, refOf } from "../../resources/object.ts";
import { countersOf, type Pool } from "../../resources/pool-totals.ts";
import { findKind, KINDS, MachinePool, Source } from "../../resources/registry.ts";
import type { Concern, Listed, OverviewScreen, Screen, Showing } from "../../resources/screens.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { judgeFleet } from "./concerns.ts";
import { listed, metersOf, stateCounts, toneOf } from "./listed.ts";
import { objectScreen } from "./object-screen.ts";
import { search } from "./search.ts";
import {
  allSeen,
  commitsSeen,
  driftSeen,
  eventsSeen,
  matcherFor,
  pageOf,
  presentDrift,
  type Sight,
  suspensionsSeen,
} from "./sight.ts";

const ROWS_IN_OVERVIEW = 6;

const asItIs = <T>(item: T): T => item;

/** A pool that is not ready comes before any that is full. */
const urgencyOf = rememberFor((pool: Pool): number =>
  toneOf(pool) === "good" ? Math.max(...metersOf(pool.status).map(({ share = 0 }) => share)) : Number.MAX_VALUE,
);

function overview(sight: Sight, concerns: Concern[]): OverviewScreen {
  const pools = allSeen(sight, MachinePool).sort((one, other) => urgencyOf(other) - urgencyOf(one));
  return {
    view: "overview",
    concerns,
    sources: allSeen(sight, Source).map(listed),
    states: stateCounts(sight.census.states(sight.caller)),
    capacity: pools.length > 0 ? metersOf(countersOf(pools)).filter(({ label }) => label !== "Machines") : [],
    pools: pageOf(pools, listed, 1, ROWS_IN_OVERVIEW),
    commits: commitsSeen(sight).slice(0, ROWS_IN_OVERVIEW),
    events: eventsSeen(sight).slice(0, ROWS_IN_OVERVIEW),
  };
}

function drift(sight: Sight, { page }: Place): Screen {
  const drifts = driftSeen(sight).sort((one, other) => Date.parse(other.since) - Date.parse(one.since));
  const suspensions = suspensionsSeen(sight).map(({ kind, metadata, ...suspension }) => suspension);
  return { view: "drift", suspensions, ...pageOf(drifts, (each) => presentDrift(sight, each), page) };
}

function commits(sight: Sight, { page }: Place): Screen {
  const holding = allSeen(sight, Source).flatMap(({ metadata, status }) => (status.hold ? metadata.name : []));
  return { view: "commits", holding, ...pageOf(commitsSeen(sight), asItIs, page) };
}

function events(sight: Sight, place: Place): Screen {
  const matches = matcherFor(place.search);
  const isWanted = ({ type, reason, involvedObject, message }: Event): boolean =>
    matches?.(`${type} ${reason} ${describeRef(involvedObject)} ${message}`) ?? true;
  return { view: "events", ...pageOf(eventsSeen(sight).filter(isWanted), asItIs, place.page) };
}

async function screenAt(sight: Sight, place: Place, concerns: Concern[]): Promise<Screen> {
  if (place.path === "") return overview(sight, concerns);
  if (place.path === "drift") return drift(sight, place);
  if (place.path === "events") return events(sight, place);
  if (place.path === "commits") return commits(sight, place);
  const ref = parseId(place.path);
  const kind = findKind(ref.kind);
  if (!kind) return { view: "unknown" };
  if (ref.name) return objectScreen(sight, kind, ref);
  const { found, states } = await search(sight, kind, place);
  const drifted = new Set(driftSeen(sight).map(({ object }) => idOf(object)));
  const present = (object: Resource): Listed => ({ ...listed(object), hasDrifted: drifted.has(idOf(refOf(object))) });
  const kinds = KINDS.map((each) => each.kind);
  return { view: "list", kind: kind.kind, kinds, states: stateCounts(states), ...pageOf(found, present, place.page) };
}

export async function showingAt(sight: Sight, hash: string): Promise<Showing> {
  const { name, role, namespaces } = sight.caller;
  const { standing, concerns } = judgeFleet(sight);
  return { hash, screen: await screenAt(sight, placeIn(hash), concerns), standing, caller: { name, role, namespaces } };
}
