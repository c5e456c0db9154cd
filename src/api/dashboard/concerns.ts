// Does the fleet match Git, and if not, why?

import { hashOf, hashOfObject } from "../../resources/dashboard.ts";
import { type Drift, describeField } from "../../resources/drift.ts";
import { shortHash } from "../../resources/history.ts";
import type { Kind, ResourceOf } from "../../resources/kind.ts";
import { conditionOf, describeRef, isReady, type Resource, refOf } from "../../resources/object.ts";
import { Cluster, Image, Machine, MachinePool, MachineSet, Network, Source } from "../../resources/registry.ts";
import type { Concern, Standing, Tone } from "../../resources/screens.ts";
import { suspensionNote } from "../../resources/suspension.ts";
import { addToGroup } from "../../runtime/groups.ts";
import { firstOf } from "../../runtime/text.ts";
import { toneOf } from "./listed.ts";
import { allSeen, driftSeen, type Sight } from "./sight.ts";

const LINES_SHOWN = 3;
const WORST_FIRST: Tone[] = ["bad", "warn", "busy"];

/** A volume or an interface that matters shows in its machine. */
const NOUNS = new Map<Kind, string>([
  [MachinePool, "pools"],
  [Cluster, "clusters"],
  [Image, "images"],
  [Network, "networks"],
  [MachineSet, "machine sets"],
]);

const counted = (count: number): string => count.toLocaleString("en");
const messageOf = (object: Resource): string => conditionOf(object, "Ready")?.message ?? "";
const isUnreadable = (source: Resource): boolean => conditionOf(source, "Ready")?.reason === "Unreadable";

function concernOfSource(source: ResourceOf<typeof Source>): Concern | undefined {
  const { hold, errors, rollback, attemptedRevision } = source.status;
  const name = describeRef(refOf(source));
  const concern = (tone: Tone, title: string, lines: string[], action = "Open"): Concern => {
    return { tone, title, lines: firstOf(lines, LINES_SHOWN), action, hash: hashOfObject(refOf(source)) };
  };
  const suspension = suspensionNote(source);
  if (isUnreadable(source)) return concern("bad", `${name} cannot be read`, [messageOf(source)]);
  if (errors) return concern("bad", `Commit ${shortHash(attemptedRevision)} of ${name} is refused`, errors);
  if (hold) {
    const awaited = hold.freeze ? "the end of a freeze" : "approval";
    const title = `Commit ${shortHash(hold.revision)} of ${name} waits for ${awaited}`;
    return concern("warn", title, hold.reasons, "Review the plan");
  }
  if (rollback) return concern("warn", `${name} is rolled back, and takes no commit`, [messageOf(source)]);
  if (suspension) return concern("warn", `${name} is suspended, and takes no commit`, [suspension]);
  return isReady(source) ? undefined : concern("busy", `${name} is being read`, []);
}

function concernOfDrift(drifts: Drift[]): Concern | undefined {
  if (drifts.length === 0) return undefined;
  const lines = drifts
    .slice(0, LINES_SHOWN)
    .map(({ object, fields: [field], summary }) => `${describeRef(object)}: ${field ? describeField(field) : summary}`);
  return {
    tone: drifts.every(({ state }) => state === "Healing") ? "busy" : "warn",
    title: drifts.length === 1 ? "1 object has drifted" : `${counted(drifts.length)} objects have drifted`,
    lines: firstOf(lines, LINES_SHOWN, drifts.length),
    action: "See the differences",
    hash: hashOf({ path: "drift" }),
  };
}

function groupedBy(objects: Resource[], keyOf: (object: Resource) => string): Resource[][] {
  const groups = new Map<string, Resource[]>();
  for (const object of objects) addToGroup(groups, keyOf(object), object);
  return [...groups.values()];
}

/** One concern for each tone, with a line for each of its commonest causes. */
function concernsOfUnready(unready: Resource[], noun: string): Concern[] {
  return groupedBy(unready, toneOf).map((alike) => {
    const first = alike[0] as Resource;
    const [tone, isAlone] = [toneOf(first), alike.length === 1];
    const causes = groupedBy(alike, messageOf).sort((one, other) => other.length - one.length);
    const lines = causes.slice(0, LINES_SHOWN).map((sharing) => {
      const example = sharing[0] as Resource;
      const others = sharing.length > 1 ? ` and ${counted(sharing.length - 1)} more` : "";
      return isAlone ? messageOf(example) : `${example.metadata.name}${others}: ${messageOf(example)}`;
    });
    const subject = isAlone ? `${describeRef(refOf(first))} is` : `${counted(alike.length)} ${noun} are`;
    return {
      tone,
      title: `${subject} ${tone === "busy" ? "changing" : tone === "warn" ? "waiting" : "not ready"}`,
      lines: tone === "busy" ? [] : firstOf(lines, LINES_SHOWN, causes.length),
      action: isAlone ? "Open" : "List them",
      hash: isAlone ? hashOfObject(refOf(first)) : hashOf({ path: first.kind }),
    };
  });
}

function headlineFor(tone: Tone, { caller }: Sight, sources: Resource[]): string {
  const subject = caller.namespaces ? "Your part of the fleet" : "The fleet";
  const measure = sources.length > 0 ? "Git" : "what is declared";
  if (sources.some(isUnreadable)) return `${subject} cannot be compared with Git`;
  if (tone === "good") return `${subject} matches ${measure}`;
  return tone === "busy" ? `${subject} is catching up with ${measure}` : `${subject} does not match ${measure}`;
}

/** Causes come before what follows from them, and what passes by itself comes last. */
export function judgeFleet(sight: Sight): { standing: Standing; concerns: Concern[] } {
  const [sources, drifts] = [allSeen(sight, Source), driftSeen(sight)];
  const unreadyOf = (kind: Kind): Resource[] => allSeen(sight, kind).filter((object) => !isReady(object));
  const concerns = [
    ...sources.map(concernOfSource),
    concernOfDrift(drifts),
    ...[...NOUNS].flatMap(([kind, noun]) => concernsOfUnready(unreadyOf(kind), noun)),
    ...concernsOfUnready(sight.census.unready(sight.caller), Machine.plural),
  ]
    .filter((concern) => concern !== undefined)
    .sort((one, other) => Number(one.tone === "busy") - Number(other.tone === "busy"));
  const tone = WORST_FIRST.find((each) => concerns.some((concern) => concern.tone === each)) ?? "good";
  const isEmpty =
    sources.length + concerns.length === 0 && ![...sight.census.states(sight.caller).values()].some(Boolean);
  const standing = {
    tone: isEmpty ? "idle" : tone,
    headline: isEmpty ? "There are no machines yet" : headlineFor(tone, sight, sources),
    drifted: drifts.length,
    held: sources.filter(({ status }) => status.hold).length,
  } as const;
  return { standing, concerns };
}
