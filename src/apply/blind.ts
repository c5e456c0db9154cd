// Keeps a plan from telling a viewer whether a guess at a sensitive value is right. Changes and effects could both
// give that away, so none of the caller's values gets as far as the plan: each becomes the stored one, or noise.
import { isMapping } from "../resources/manifest.ts";
import { idOf, keyOf, type Manifest, type ObjectRef, refOf } from "../resources/object.ts";
import { Intents } from "../resources/records.ts";
import { kindOf } from "../resources/registry.ts";
import { sensitiveFieldId, sensitivePathsIn, valueAt, withValueAt } from "../resources/sensitive.ts";
import type { Random } from "../runtime/random.ts";
import type { Rows } from "../store/view.ts";

/** Enough to keep a URL valid, and short enough to stay within any field's limit. */
const CHARACTERS_KEPT = 200;

function scrambled(value: unknown, noise: string): unknown {
  if (isMapping(value)) return Object.fromEntries(Object.keys(value).map((key) => [key, noise]));
  return `${String(value).slice(0, CHARACTERS_KEPT)}/${noise}`;
}

/** The object as its owner last declared it. */
export function declaredVersion(rows: Rows, ref: ObjectRef): Manifest | undefined {
  return rows.get(Intents, idOf(ref))?.manifest ?? rows.get(kindOf(ref), keyOf(ref));
}

export class Blindfold {
  /** How many values were taken to be unchanged without anybody knowing. */
  #assumed = 0;
  readonly #rows: Rows;
  readonly #noise: string;
  readonly #same: Set<string> | undefined;

  /** `same` has the fields that the caller knows to be unchanged, if it knows. */
  constructor(rows: Rows, random: Random, same?: string[]) {
    this.#rows = rows;
    // Hexadecimal digits are valid base64 too.
    this.#noise = random.uuid().replaceAll("-", "");
    this.#same = same && new Set(same);
  }

  cover(manifest: Manifest): Manifest {
    const stored = declaredVersion(this.#rows, refOf(manifest));
    let { spec } = manifest;
    for (const path of sensitivePathsIn(manifest)) {
      const old = stored && valueAt(stored.spec, path);
      const isKept = old !== undefined && (this.#same?.has(sensitiveFieldId(manifest, path)) ?? true);
      if (isKept && !this.#same) this.#assumed++;
      const value = isKept ? old : scrambled(valueAt(manifest.spec, path), this.#noise);
      spec = withValueAt(spec, path, value);
    }
    return { ...manifest, spec };
  }

  notes(): string[] {
    return this.#assumed > 0
      ? [`Sensitive values (${this.#assumed}) are taken to be unchanged: this token may not compare them.`]
      : [];
  }
}
