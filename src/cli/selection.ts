// Turns the words and flags of a command into the objects they mean.

import pMap from "p-map";
import type { Client } from "../client/client.ts";
import type { ListOptions } from "../resources/api.ts";
import type { Kind } from "../resources/kind.ts";
import { describeRef, type Named, type Resource } from "../resources/object.ts";
import { KINDS, Machine } from "../resources/registry.ts";
import { kindSuggestion } from "../resources/suggest.ts";
import { addToGroup } from "../runtime/groups.ts";
import { reportFailure } from "./terminal.ts";

export interface Scope {
  namespace: string;
  allNamespaces?: boolean;
  selector?: string;
  all?: boolean;
}

/** Some objects of one kind: those named, or else all that match. */
export interface Selection {
  kind: Kind;
  names?: Named[];
  filter: ListOptions;
}

/** How many requests a command has under way when it has one to make for each object. */
export const AT_A_TIME = 32;
/** Leaves room in a request's head, which may have 16 KiB. */
const LONGEST_NAME_LIST = 2000;

const KIND_LIST = `the kinds are ${KINDS.map(({ plural }) => plural).join(", ")}`;

export function spellingsOf({ kind, plural, shortNames }: Kind): string[] {
  return [kind.toLowerCase(), plural, ...shortNames];
}

function kindCalled(word: string): Kind {
  const kind = KINDS.find((each) => spellingsOf(each).includes(word.toLowerCase()));
  if (kind) return kind;
  throw new Error(`unknown kind "${word}"${kindSuggestion(word, KINDS.flatMap(spellingsOf)) || `; ${KIND_LIST}`}`);
}

function namesByKind([first, ...rest]: string[]): Map<Kind, string[]> {
  if (first === undefined) throw new Error(`name a kind; ${KIND_LIST}`);
  if (!first.includes("/")) {
    const kinds = first.toLowerCase() === "all" ? KINDS : first.split(",").map(kindCalled);
    return new Map(kinds.map((kind) => [kind, rest]));
  }
  const names = new Map<Kind, string[]>();
  for (const word of [first, ...rest]) {
    const [, kindWord, name] = /^([^/]+)\/([^/]+)$/.exec(word) ?? [];
    if (!kindWord || !name) throw new Error(`"${word}" is not KIND/NAME`);
    const kind = kindCalled(kindWord);
    addToGroup(names, kind, name);
  }
  return names;
}

export function namespaceIn({ namespace, allNamespaces }: Scope): string | undefined {
  // An unset shell variable must not widen a command to every namespace.
  if (namespace === "") throw new Error("--namespace is empty");
  return allNamespaces ? undefined : namespace;
}

export function select(words: string[], scope: Scope): Selection[] {
  if (scope.selector?.trim() === "") throw new Error("--selector is empty");
  return [...namesByKind(words)].map(([kind, names]) => {
    const namespace = kind.namespaced ? namespaceIn(scope) : undefined;
    if (names.length === 0) return { kind, filter: { namespace, labelSelector: scope.selector } };
    if (scope.all || scope.selector) throw new Error("give names, or --all or --selector, but not both");
    if (kind.namespaced && scope.allNamespaces) throw new Error("a name needs one namespace; use -n in place of -A");
    return selectNamed(
      kind,
      [...new Set(names)].map((name) => ({ name, namespace })),
    );
  });
}

/** For commands where a bare kind would mean too much. */
export function selectExplicitly(words: string[], scope: Scope): Selection[] {
  const selections = select(words, scope);
  if (!scope.all && !scope.selector && selections.some(({ names }) => !names)) {
    throw new Error("say which: give names, --selector or --all");
  }
  return selections;
}

/** The filter is as narrow as the API allows; it may still match objects that were not named. */
export function selectNamed(kind: Kind, names: Named[]): Selection {
  const [first] = names;
  const namespace = names.every((named) => named.namespace === first?.namespace) ? first?.namespace : undefined;
  return { kind, names, filter: { namespace, fieldSelector: byNames("metadata.name", names) } };
}

/** A field selector for these names, unless they are too many or one could not stand in it. */
function byNames(field: string, names: Named[]): string | undefined {
  const listed = names.map(({ name }) => name).join();
  const fits = listed.length <= LONGEST_NAME_LIST && names.every(({ name }) => /^[-\w.]+$/.test(name));
  if (!fits) return undefined;
  return names.length === 1 ? `${field}=${listed}` : `${field} in (${listed})`;
}

/** `web-1`, or `machine/web-1` as `get -o name` prints it. */
export function selectMachine(word: string, scope: Scope): Named {
  const [selection] = select(word.includes("/") ? [word] : [Machine.kind, word], scope);
  const named = selection?.kind === Machine ? selection.names?.[0] : undefined;
  if (!named) throw new Error(`${word} is not a machine`);
  return named;
}

/** A name that is not found fails the command, but the other objects are still returned. */
export async function fetchSelected(client: Client, { kind, names, filter }: Selection): Promise<Resource[]> {
  if (!names) return (await client.list(kind, filter)).items;
  const found = await pMap(names, (named) => client.find(kind, named), { concurrency: AT_A_TIME });
  for (const [index, named] of names.entries())
    if (!found[index]) reportFailure(`${describeRef({ kind: kind.kind, ...named })} not found`);
  return found.filter((object) => object !== undefined);
}

/** A field selector for at least the events of the selected objects. */
export function eventsAbout({ kind, names }: Selection): string {
  return [names && byNames("involvedObject.name", names), `involvedObject.kind=${kind.kind}`].filter(Boolean).join();
}

export function nothingFound(selections: Selection[]): string {
  const namespace = selections.find(({ filter }) => filter.namespace)?.filter.namespace;
  const what = selections.length === 1 ? selections[0]?.kind.plural : "objects";
  return `No ${what} found${namespace ? ` in namespace ${namespace}` : ""}.`;
}
