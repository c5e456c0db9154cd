// Kinds, templates and the names of live objects, for the arguments that take them.
import { readdirSync } from "node:fs";
import type { Kind } from "../../resources/kind.ts";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import { KINDS } from "../../resources/registry.ts";
import { packageFile } from "../../runtime/package-file.ts";
import { connect } from "../connect.ts";
import { spellingsOf } from "../selection.ts";
import { FILES } from "./scripts.ts";

/** Somebody is waiting at a prompt. */
const PATIENCE_MS = 2000;
const MOST_NAMES = 5000;

/** A server that is slow, absent or unwilling leaves nothing to offer. */
async function liveNames(kind: Kind, namespace: string): Promise<string[]> {
  try {
    const client = connect();
    const scope = { namespace: kind.namespaced ? namespace : undefined, limit: MOST_NAMES };
    const listing = client.list(kind, { ...scope, signal: AbortSignal.timeout(PATIENCE_MS) });
    const { items } = await listing.finally(() => client.close());
    // A shell puts these on the command line unquoted.
    return items.map(({ metadata }) => metadata.name).filter((name) => /^[-a-z0-9.]+$/.test(name));
  } catch {
    return [];
  }
}

/** `argument` is the name that the command gives it: `objects`, or a kind's, as in `<machine>` and `<pool>`. */
export async function namesFor(
  argument: string,
  earlier: string[],
  typed: string,
  namespace: string = DEFAULT_NAMESPACE,
): Promise<string[]> {
  const namesOf = async (word: string = ""): Promise<string[]> => {
    const kind = KINDS.find((each) => spellingsOf(each).includes(word.toLowerCase()));
    return kind ? (await liveNames(kind, namespace)).filter((name) => !earlier.includes(name)) : [];
  };
  if (argument === "template") return [...readdirSync(packageFile("templates")), FILES];
  if (!argument.startsWith("object")) return namesOf(argument);
  const [, word] = /^(\w+)\//.exec(typed) ?? [];
  if (word) return (await namesOf(word)).map((name) => `${word}/${name}`);
  if (earlier.length > 0) return namesOf(earlier[0]);
  const before = typed.replace(/[^,]*$/, "");
  const spelling = (kind: Kind): string | undefined =>
    [kind.plural, ...kind.shortNames].find((each) => (before + each).startsWith(typed));
  return KINDS.flatMap((kind) => (spelling(kind) ? `${before}${spelling(kind)}\t${kind.description}` : []));
}
