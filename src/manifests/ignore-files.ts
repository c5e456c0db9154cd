// What the ignore files of a tree exclude.
import ignore, { type Ignore } from "ignore";
import { IGNORE_FILE } from "./limits.ts";
import { fileError, type Rename } from "./place.ts";
import { resolvePath } from "./resolve-path.ts";
import { sectionsOf } from "./sections.ts";
import type { Tree } from "./tree.ts";

/** The patterns of one ignore file, and the folder they are relative to: "" or a path ending in a slash. */
export interface Rules {
  prefix: string;
  text: string;
  patterns: Ignore;
}

/** As in Git, the deepest file with a matching pattern decides. */
export function isIgnored(rules: Rules[], file: string): boolean {
  return rules.reduce((ignored, { prefix, patterns }) => {
    const result = patterns.test(file.slice(prefix.length));
    return result.ignored || (ignored && !result.unignored);
  }, false);
}

/** A folder that was asked for by name is read even if a file above it excludes it. */
export function besidesStart(rules: Rules[], start: string): Rules[] {
  return rules.filter((each) => each.prefix.length > start.length || !isIgnored([each], `${start}/`));
}

export class IgnoreFiles {
  readonly #tree: Tree;
  readonly #shown: Rename;
  readonly #errors: string[];
  readonly #rulesIn = new Map<string, Rules[]>();

  /** One that cannot be read is added to `errors`. */
  constructor(tree: Tree, shown: Rename, errors: string[]) {
    this.#tree = tree;
    this.#shown = shown;
    this.#errors = errors;
  }

  async rulesAbove(path: string): Promise<Rules[]> {
    if (path === "") return [];
    const folder = path.slice(0, Math.max(path.lastIndexOf("/"), 0));
    const rules =
      this.#rulesIn.get(folder) ??
      (await this.withRulesOf(folder, folder && `${folder}/`, await this.rulesAbove(folder)));
    this.#rulesIn.set(folder, rules);
    return rules;
  }

  async withRulesOf(folder: string, prefix: string, rules: Rules[]): Promise<Rules[]> {
    const named = (await this.#tree.list(folder)).get(IGNORE_FILE);
    if (!named) return rules;
    const found = await resolvePath(this.#tree, named.path);
    const [content] = typeof found !== "string" && found.type === "file" ? await this.#tree.read([found.path]) : [];
    if (!Buffer.isBuffer(content)) {
      this.#errors.push(
        fileError(this.#shown(named.path), content?.refusal ?? `must be a file in the ${this.#tree.noun}`),
      );
      return rules;
    }
    const text = Array.from(sectionsOf(this.#shown(named.path), content, this.#errors), (section) => section.text).join(
      "",
    );
    return [...rules, { prefix, text, patterns: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }];
  }
}
