// Kinds, templates and the names of live objects, for the arguments that take them.
import { readdirSync } from "node:fs";
import type { Client } from "../../client/client.ts";
import type { Kind } from "../../resources/kind.ts";
import { DEFAULT_NAMESPACE } from "../../resources/object.ts";
import { KINDS } from "../../resources/registry.ts";
import { packageFile } from "../../runtime/package-file.ts";
import { connect } from "../connect.ts";
import { spellingsOf } from "../selection.ts";
import { FILES } from "./scripts.ts";

/** Somebody is waiting at a prompt. */
const PATIENCE_MS = 2000;
const NAMES_PER_PAGE = 2000;

/** Names come in order, so no page past the prefix is read. A server that is slow, absent or unwilling offers fewer. */
async function liveNames(kind: Kind, namespace: string, prefix: string): Promise<string[]> {
  const names: string[] = [];
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const scope = { namespace: kind.namespaced ? namespace : undefined, limit: NAMES_PER_PAGE, signal };
  let client: Client | undefined;
  try {
    client = connect();
    let next: string | undefined;
    do {
      const { items, metadata } = await client.list(kind, { ...scope, continue: next });
      names.push(...items.map((item) => item.metadata.name));
      next = metadata.continue;
    } while (next && (names.at(-1) as string).slice(0, prefix.length) <= prefix);
  } catch {
    // An error has no place in the middle of a command line.
  }
  client?.close();
  // A shell puts these on the command line unquoted.
  return names.filter((name) => /^[-a-z0-9.]+$/.test(name));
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
    return kind
      ? (await liveNames(kind, namespace, typed.replace(/^.*\//, ""))).filter((name) => !earlier.includes(name))
      : [];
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
