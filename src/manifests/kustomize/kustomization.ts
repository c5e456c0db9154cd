// One kustomization file. Each of its fields is either carried out or refused by name.
import type * as z from "zod";
import { labelKey, labelValue, shortName } from "../../resources/field.ts";
import { describeProblem, quoted } from "../../resources/manifest.ts";
import { type Step, TARGET_FIELDS, type Target } from "../../resources/recipe.ts";
import { suggestion } from "../../resources/suggest.ts";
import { errorAt, fileError, type Place } from "../place.ts";
import { type Section, sectionsOf } from "../sections.ts";
import type { Path } from "../yaml/document.ts";
import { isFields, textOf } from "../yaml/scalars.ts";
import { documentsIn, type Located } from "./documents.ts";
import { faultInTarget } from "./targets.ts";

/** A path as it is written. */
export interface Mention {
  path: string;
  place: Place;
}

export interface PatchEntry {
  source: Mention | (Section & { indent: number });
  target?: Target;
  place: Place;
}

export interface Kustomization {
  resources: Mention[];
  /** Never built. They tell whose kustomization it is. */
  components: Mention[];
  isComponent: boolean;
  /** In the order in which kustomize runs them. */
  steps: Array<Step | PatchEntry>;
  errors: string[];
  /** Errors for what kustomize can do and drover cannot. They do not count in another tool's kustomization. */
  refusals: string[];
}

const FOR_NOTHING = "to declare nothing, write resources: []";
const SUPPORTED = "resources, namespace, labels, commonLabels and patches";
const FIELDS =
  "apiVersion kind metadata resources bases namespace labels commonLabels patches patchesStrategicMerge patchesJson6902";
const UNSUPPORTED = `buildMetadata commonAnnotations components configMapGenerator configurations crds generatorOptions
  generators helmChartInflationGenerator helmCharts helmGlobals imageTags images namePrefix nameSuffix openapi replacements
  replicas secretGenerator sortOptions transformers validators vars`;

class Reader {
  readonly errors: string[] = [];
  readonly refusals: string[] = [];
  readonly #document: Located;
  readonly #lines: Map<number, string>;

  constructor(document: Located, sections: Section[]) {
    this.#document = document;
    this.#lines = new Map(
      sections
        .flatMap(({ text }) => text.split("\n").slice(0, text.endsWith("\n") ? -1 : undefined))
        .map((line, index) => [index + 1, line]),
    );
  }

  read(): Kustomization {
    this.#checkKeys([], FIELDS, UNSUPPORTED);
    const kind = this.#text(["kind"]) ?? "Kustomization";
    if (kind !== "Kustomization" && kind !== "Component") this.#fault(["kind"], "must be Kustomization");
    const namespace = this.#text(["namespace"]) && this.#text(["namespace"], shortName);
    const steps = [
      ...this.#items("patchesStrategicMerge").flatMap((path) =>
        this.#patch(path, /\n|^\s*\{/.test(this.#text(path) ?? "")),
      ),
      ...this.#items("patches").flatMap((path) => this.#patchEntry(path)),
      ...(namespace ? [{ namespace }] : []),
      ...this.#items("labels").flatMap((path) => {
        // Neither selectors nor templates are known to kustomize in these kinds, so the two switches change nothing.
        this.#checkKeys(path, "pairs includeSelectors includeTemplates", "fields");
        return this.#labels([...path, "pairs"]);
      }),
      ...this.#labels(["commonLabels"]),
      ...this.#items("patchesJson6902").flatMap((path) => this.#patchEntry(path)),
    ];
    const mentions = (key: string): Mention[] => this.#items(key).flatMap((path) => this.#mention(path));
    const resources = [...mentions("resources"), ...mentions("bases")];
    const { errors, refusals } = this;
    const listsNothing = ["resources", "bases"].every((key) => this.#at([key]) === undefined);
    // A file that was cut short would otherwise remove all that it listed.
    if (listsNothing && kind === "Kustomization" && errors.length + refusals.length === 0)
      this.#fault(["resources"], `is required; ${FOR_NOTHING}`);
    return {
      resources,
      components: mentions("components"),
      isComponent: kind === "Component",
      steps,
      errors,
      refusals,
    };
  }

  #at(path: Path): unknown {
    return (
      path.reduce((holder, step) => (holder as Record<string, unknown> | null)?.[step], this.#document.value) ??
      undefined
    );
  }

  #fault(path: Path, message: string, list: string[] = this.errors): undefined {
    list.push(errorAt(this.#document.locate(path), describeProblem({ path, message })));
  }

  #keys(path: Path): string[] {
    const value = this.#at(path) ?? {};
    return isFields(value) ? Object.keys(value) : (this.#fault(path, "must be a mapping") ?? []);
  }

  #checkKeys(path: Path, fields: string, unsupported: string = ""): void {
    const known = fields.split(" ");
    for (const key of this.#keys(path).filter((each) => !known.includes(each))) {
      const instead = path.length === 0 ? `; drover takes ${SUPPORTED}` : "";
      if (unsupported.split(/\s+/).includes(key))
        this.#fault([...path, key], `is not supported${instead}`, this.refusals);
      else this.#fault([...path, key], `unknown field ${quoted(key)}${suggestion(key, known)}`);
    }
  }

  #items(key: string): Path[] {
    const value = this.#at([key]) ?? [];
    return Array.isArray(value) ? value.map((_, index) => [key, index]) : (this.#fault([key], "must be a list") ?? []);
  }

  #text(path: Path, schema?: z.ZodType): string | undefined {
    if (this.#at(path) === undefined) return undefined;
    const text = textOf(this.#at(path));
    const fault = text === undefined ? "must be text" : schema?.safeParse(text).error?.issues[0]?.message;
    return fault ? this.#fault(path, fault) : text;
  }

  #mention(path: Path): Mention[] {
    const text = this.#at(path) === undefined ? this.#fault(path, "must be a path") : this.#text(path);
    return text === undefined ? [] : [{ path: text, place: this.#document.locate(path) }];
  }

  #labels(path: Path): Step[] {
    const labels = this.#keys(path).map((key) => {
      if (!labelKey.safeParse(key).success) this.#fault([...path, key], "is no key for a label");
      return [key, this.#text([...path, key], labelValue) ?? ""];
    });
    return labels.length > 0 ? [{ labels: Object.fromEntries(labels) }] : [];
  }

  #target(path: Path): Target | undefined {
    if (this.#at(path) === undefined) return undefined;
    this.#checkKeys(path, TARGET_FIELDS.join(" "));
    const target: Target = {};
    for (const field of TARGET_FIELDS) {
      const text = this.#text([...path, field]);
      const fault = text && (text.length > 1024 ? "is too long" : faultInTarget(field, text));
      if (fault) this.#fault([...path, field], fault);
      else if (text) target[field] = text;
    }
    return target;
  }

  #patchEntry(path: Path): PatchEntry[] {
    this.#checkKeys(path, "path patch target", "options");
    const given = ["path", "patch"].filter((key) => this.#at([...path, key]) !== undefined);
    if (given.length !== 1) return this.#fault(path, "needs exactly one of path and patch") ?? [];
    return this.#patch([...path, given[0] as string], given[0] === "patch", this.#target([...path, "target"]));
  }

  #patch(path: Path, isInline: boolean, target?: Target): PatchEntry[] {
    const place = this.#document.locate(path);
    if (!isInline) return this.#mention(path).map((source) => ({ source, target, place }));
    const isBlock = /\|[-+\d]*\s*(#.*)?$/.test(this.#lines.get(place.line) ?? "");
    const indent = isBlock ? (this.#lines.get(place.line + 1) ?? "").search(/\S|$/) : place.column - 1;
    const source = { file: place.file, firstLine: place.line + Number(isBlock), indent, text: this.#text(path) ?? "" };
    return [{ source, target, place }];
  }
}

/** Undefined if the file only has the name, as when it holds Flux's kind of the same name. */
export function readKustomization(file: string, bytes: Buffer): Kustomization | undefined {
  const errors: string[] = [];
  const sections = [...sectionsOf(file, bytes, errors)];
  const [first, second] = sections.flatMap((section) => documentsIn(section, errors));
  const apiVersion = isFields(first?.value) ? textOf(first.value.apiVersion) : undefined;
  if (apiVersion?.includes(".toolkit.fluxcd.io/")) return undefined;
  if (second) errors.push(errorAt(second.locate([]), "a kustomization is one document"));
  if (!first && errors.length === 0) errors.push(fileError(file, `is empty; ${FOR_NOTHING}`));
  if (first && errors.length === 0) return new Reader(first, sections).read();
  return { resources: [], components: [], isComponent: false, steps: [], errors, refusals: [] };
}
