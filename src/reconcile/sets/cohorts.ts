// A set's members in groups that stand alike, so that a run costs the same for ten of them as for ten thousand.
import { hash } from "node:crypto";
import { specOf } from "../../resources/kind.ts";
import { APPROVE_ANNOTATION } from "../../resources/kinds/machine-set.ts";
import { Machine } from "../../resources/registry.ts";
import { rememberFor, rememberRecent } from "../../runtime/memo.ts";
import { type Amounts, defineIndex, defineTally, type View } from "../../store/view.ts";
import { beforeForcedWrite } from "../drift/members.ts";
import { activePlacement, type Host, Hosts, Machines, type StoredMachine } from "../tables.ts";
import { type Standing, type StoredSet, setUidOf, standingOf } from "./members.ts";
import { madeFrom, sizeOf, type Template, type Update, updateFor } from "./template.ts";

export interface Cohort {
  standing: Standing;
  update: Update;
  /** Why that update cannot be made. */
  obstacle?: "Waiting" | "Protected" | "NeedsApproval";
  count: number;
  sample: StoredMachine;
  /** Safe to follow while they are being written. */
  members(): Iterable<StoredMachine>;
}

export interface Census {
  /** Neither leaving nor lost. */
  cohorts: Cohort[];
  leaving: number;
  /** Disposable members on lost hosts. The set does without them. */
  lost: StoredMachine[];
}

const digestOf = rememberFor((value: object): string => hash("sha256", JSON.stringify(value), "base64").slice(0, 16));

/** A cohort's name, in the forms that the index and the tally take. */
interface Naming {
  terms: [string];
  entries: Array<[string, Amounts]>;
}

const naming = rememberRecent((uid: string, ...traits: unknown[]): Naming => {
  const name = [uid, ...traits.map((trait) => (typeof trait === "object" ? digestOf(trait as object) : trait))].join(
    " ",
  );
  return { terms: [name], entries: [[uid, { [name]: 1 }]] };
});

function namingOf(member: StoredMachine): Naming | undefined {
  const uid = setUidOf(member);
  if (!uid) return undefined;
  const { labels, annotations } = member.metadata;
  const size = sizeOf(member);
  return naming(
    uid,
    standingOf(member),
    madeFrom(member),
    size?.cpus,
    size?.memoryBytes,
    member.spec,
    labels,
    annotations,
  );
}

const NOTHING: never[] = [];

const byCohort = defineIndex(Machines, (machine) => namingOf(machine)?.terms ?? NOTHING);
const cohortSizes = defineTally(Machines, (machine) => namingOf(machine)?.entries ?? NOTHING);

export function isLost(host: Host | undefined): boolean {
  return host?.silence === "Lost" || host?.fenced === true;
}

const lostHosts = defineIndex(Hosts, (host) => (isLost(host) ? ["lost"] : NOTHING));

const byHost = defineIndex(Machines, (machine) => {
  const uid = setUidOf(machine);
  return uid ? [`${uid} ${activePlacement(machine)?.host}`] : NOTHING;
});

function obstacleTo(update: Update, member: StoredMachine, set: StoredSet, template: Template): Cohort["obstacle"] {
  if (update === "none" || update === "touch") return undefined;
  if (template.waits.length > 0) return "Waiting";
  if (update !== "replace") return undefined;
  const { protect, disposable } = specOf(Machine, member);
  if (protect) return "Protected";
  const approved =
    set.internal?.approved === template.bootDigest ||
    set.metadata.annotations?.[APPROVE_ANNOTATION] === String(set.status.revision);
  return disposable || approved || standingOf(member) === "pending" ? undefined : "NeedsApproval";
}

export function censusOf(view: View, set: StoredSet, template: Template): Census {
  const { uid } = set.metadata;
  const absent = new Set(
    [...view.keys(lostHosts, "lost")]
      .flatMap((host) => view.find(byHost, `${uid} ${host}`))
      .filter((member) => standingOf(member) === "leaving" || specOf(Machine, member).disposable),
  );
  const sizes = { ...view.sum(cohortSizes, uid) };
  for (const member of absent) (sizes[(namingOf(member) as Naming).terms[0]] as number)--;
  const census: Census = {
    cohorts: [],
    leaving: 0,
    lost: [...absent].filter((each) => standingOf(each) !== "leaving"),
  };
  for (const [cohort, count] of Object.entries(sizes)) {
    function* members(): Iterable<StoredMachine> {
      for (const key of view.keys(byCohort, cohort)) {
        const member = view.get(Machines, key) as StoredMachine;
        if (!absent.has(member)) yield member;
      }
    }
    const [sample] = members();
    if (!sample) continue;
    const standing = standingOf(sample);
    if (standing === "leaving") {
      census.leaving += count;
      continue;
    }
    const unforced = beforeForcedWrite(view, sample, template.manifest);
    const update = unforced ? "none" : updateFor(sample, template);
    const obstacle = obstacleTo(update, sample, set, template);
    census.cohorts.push({ standing, update, obstacle, count, sample: unforced ?? sample, members });
  }
  return census;
}

export function countOf(cohorts: readonly Cohort[], matches: (cohort: Cohort) => unknown = () => true): number {
  return cohorts.reduce((sum, cohort) => sum + (matches(cohort) ? cohort.count : 0), 0);
}
