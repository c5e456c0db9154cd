// Members' names. Each is fresh, and ends in check letters by which a set that has lost its store knows its own guests.
import { hash } from "node:crypto";
import { keyOf, type Named, parseId } from "../../resources/object.ts";
import type { Random } from "../../runtime/random.ts";
import { defineIndex, type View } from "../../store/view.ts";
import { Machines, type Stray, Strays } from "../tables.ts";
import { Sets, type StoredSet } from "./members.ts";

/** Without vowels no word can come up, and no name that a person would choose. */
const LETTERS = "bcdfghjklmnpqrstvwxz2456789";
const RANDOM_LETTERS = 5;
const CHECK_LETTERS = 3;
const SUFFIX_LENGTH = RANDOM_LETTERS + CHECK_LETTERS;
/** Keeps a member's name within the 63 characters of a host name. */
const LONGEST_PREFIX = 62 - SUFFIX_LENGTH;

function spell(fraction: number, length: number): string {
  let letters = "";
  for (let rest = Math.floor(fraction * LETTERS.length ** length); letters.length < length; ) {
    letters += LETTERS.charAt(rest % LETTERS.length);
    rest = Math.floor(rest / LETTERS.length);
  }
  return letters;
}

function prefixOf({ name }: Named): string {
  return `${name.slice(0, LONGEST_PREFIX)}-`;
}

function memberName(set: Named, letters: string): string {
  const check = Number.parseInt(hash("sha256", `${keyOf(set)} ${letters}`).slice(0, 8), 16) / 2 ** 32;
  return prefixOf(set) + letters + spell(check, CHECK_LETTERS);
}

export function freshName(view: View, { metadata }: StoredSet, random: Random): string {
  for (;;) {
    const name = memberName(metadata, spell(random.fraction(), RANDOM_LETTERS));
    if (!view.get(Machines, keyOf({ namespace: metadata.namespace, name }))) return name;
  }
}

export function prefixTermOf({ metadata }: StoredSet): string {
  return keyOf({ namespace: metadata.namespace, name: prefixOf(metadata) });
}

export function prefixTermOfMember(id: string): string {
  return keyOf(parseId(id)).slice(0, -SUFFIX_LENGTH);
}

export function isMemberName({ metadata }: StoredSet, name: string): boolean {
  return name === memberName(metadata, name.slice(-SUFFIX_LENGTH, -CHECK_LETTERS));
}

export function prefixTermsOf({ heir, vm }: Stray): string[] {
  return vm ? [prefixTermOfMember(heir)] : [];
}

const straysByPrefix = defineIndex(Strays, prefixTermsOf);

export const setsByPrefix = defineIndex(Sets, (set) => [prefixTermOf(set)]);

/** The names of guests that were made for this set, and that no machine is there to take over. */
export function* orphansOf(view: View, set: StoredSet): Iterable<string> {
  for (const { heir } of view.find(straysByPrefix, prefixTermOf(set))) {
    const ref = parseId(heir);
    if (!view.get(Machines, keyOf(ref)) && isMemberName(set, ref.name)) yield ref.name;
  }
}
