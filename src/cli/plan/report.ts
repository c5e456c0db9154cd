// A plan in words. What does the most harm comes first, so that a report which is cut short still has it.
import { describeRef, idOf } from "../../resources/object.ts";
import type { FieldChange, Judgement, PlannedChange, PlannedEffect } from "../../resources/plan.ts";
import { shortened } from "../../runtime/text.ts";
import { counted, oneLine } from "../terminal.ts";

export interface Report extends Judgement {
  /** A sentence on how it was judged. It holds no text but the name of a Source. */
  basis: string;
}

/** The sign, and the words in the summary. */
const VERBS = {
  destroy: ["-", "to destroy"],
  replace: ["!", "to replace"],
  erase: ["-", "to erase"],
  trash: ["-", "to trash"],
  delete: ["-", "to delete"],
  restart: ["!", "to restart"],
  stop: ["!", "to stop"],
  move: ["!", "to move"],
  wait: ["?", "that would wait"],
  release: ["~", "to release"],
  update: ["~", "to update"],
  create: ["+", "to create"],
  place: ["+", "to place"],
} as const;
type Verb = keyof typeof VERBS;

interface Entry {
  verb: Verb;
  lines: string[];
}

const LONGEST_LINE = 1000;
/** A comment on GitHub may have 65,536 characters. */
const LONGEST_MARKDOWN_BYTES = 60_000;

export function refused(errors: string[], source?: string): Judgement {
  return { source, changes: [], effects: [], unchanged: 0, errors, held: [], notes: [] };
}

export function hasDifferences({ changes, effects, held }: Judgement): boolean {
  return changes.length + effects.length + held.length > 0;
}

export function describeField({ path, before, after, sensitive }: FieldChange): string {
  const shown = (value: unknown): string => JSON.stringify(value) ?? "(unset)";
  return `  ${path}: ${sensitive ? "(sensitive)" : `${shown(before)} -> ${shown(after)}`}`;
}

/** One entry for an object, whether it is changed, affected or both. */
function entryFor(change: PlannedChange | undefined, effect: PlannedEffect | undefined): Entry {
  const isPlaced = effect?.effect === "place";
  const verb = (isPlaced && change ? change.action : (effect?.effect ?? change?.action)) as Verb;
  const words = verb === "wait" && change ? `${change.action} and wait` : verb;
  const detail = isPlaced ? ` on pool ${effect.detail}` : effect?.detail ? `: ${effect.detail}` : "";
  const pace = effect?.rolling ? " (rolling)" : "";
  const heading = `${VERBS[verb][0]} ${words} ${describeRef((change ?? effect) as PlannedChange)}${pace}${detail}`;
  return { verb, lines: [heading, ...(change?.fields ?? []).map((field) => `  ${describeField(field)}`)] };
}

function entriesOf({ changes, effects }: Judgement): Entry[] {
  const effectOn = new Map(effects.map((effect) => [idOf(effect), effect]));
  const changed = new Set(changes.map(idOf));
  const order = Object.keys(VERBS);
  return [
    ...changes.map((change) => entryFor(change, effectOn.get(idOf(change)))),
    ...effects.filter((effect) => !changed.has(idOf(effect))).map((effect) => entryFor(undefined, effect)),
  ].sort((one, other) => order.indexOf(one.verb) - order.indexOf(other.verb));
}

function summaryOf(report: Report, entries: Entry[]): string {
  if (report.errors.length > 0) return `It would be refused: ${counted(report.errors.length, "problem")}.`;
  if (!hasDifferences(report)) return `No differences; ${counted(report.unchanged, "object")} unchanged.`;
  const counts = Object.entries(VERBS).flatMap(([verb, [, words]]) => {
    const { length } = entries.filter((entry) => entry.verb === verb);
    return length > 0 ? `${length} ${words}` : [];
  });
  const held = report.held.length > 0 ? " It would be held." : "";
  return `${[...counts, `${report.unchanged} unchanged`].join(", ")}.${held}`;
}

function partsOf(report: Report): { summary: string; remarks: string[]; lines: string[] } {
  const entries = entriesOf(report);
  const cutShort = report.cutShort ? ["Working out the effects took too long, so the last of them are missing."] : [];
  return {
    summary: summaryOf(report, entries),
    remarks: [...report.held.map((reason) => `Held: ${reason}`), ...cutShort, ...report.notes].map(oneLine),
    lines: entries.flatMap(({ lines }) => lines).map(oneLine),
  };
}

/** Errors are not in it, since they go to standard error. */
export function asText(report: Report): string {
  const { summary, remarks, lines } = partsOf(report);
  return [[report.basis], lines, [summary, ...remarks]]
    .filter(({ length }) => length > 0)
    .map((part) => part.join("\n"))
    .join("\n\n");
}

/**
 * All text from files goes in one code block, where nothing is a mention, a link or a quick action.
 * No line can end the block, since each is one line and begins with a sign or an indent.
 */
export function asMarkdown(report: Report): string {
  const { summary, remarks, lines } = partsOf(report);
  const all = [
    ...remarks.map((remark) => `# ${remark}`),
    ...report.errors.map((error) => `- ${oneLine(error)}`),
    ...lines,
  ];
  const shown: string[] = [];
  let room = LONGEST_MARKDOWN_BYTES;
  for (const line of all) {
    // Some renderers look for a closing fence more loosely than CommonMark does.
    const safe = line.replace(/`(?=`)/g, "`\u200b");
    const fitting = shortened(safe, LONGEST_LINE);
    room -= Buffer.byteLength(fitting) + 1;
    if (room < 0) break;
    shown.push(fitting);
  }
  const block = shown.length > 0 ? [["```diff", ...shown, "```"].join("\n")] : [];
  const rest =
    shown.length < all.length ? [`Left out for lack of room: ${counted(all.length - shown.length, "line")}.`] : [];
  return ["### drover plan", `**${summary}**`, ...block, ...rest, report.basis].join("\n\n");
}
