// Reads the drover resources of a Terraform JSON file, such as the cdk.tf.json of cdktf, as manifests.
import type { FieldProblem, Kind } from "../../resources/kind.ts";
import { describeProblem, quoted } from "../../resources/manifest.ts";
import { API_VERSION } from "../../resources/object.ts";
import { suggestion } from "../../resources/suggest.ts";
import { PROVIDER_NAME } from "../../resources/terraform-names.ts";
import { resembles } from "../recognize.ts";
import type { Found, Path } from "../yaml/document.ts";
import { Unquoted } from "../yaml/scalars.ts";
import { attributePath, fieldNamed, isBlock, KINDS_BY_TYPE, resourceSchemaOf, Unresolved } from "./names.ts";
import { Resolver } from "./resolver.ts";

type Block = Record<string, unknown>;

const COMMENT = "//";
/** These say how Terraform goes about its work, and change nothing that is declared. */
const WITHOUT_EFFECT = new Set([COMMENT, "depends_on", "timeouts"]);
const IN_CODE = "cannot be resolved without Terraform; make the resources in a loop in your code";
const UNSUPPORTED = new Map([
  ["count", IN_CODE],
  ["for_each", IN_CODE],
  ["dynamic", IN_CODE],
  ["provisioner", "is run only by Terraform"],
  ["connection", "is used only by Terraform"],
]);
const BLOCKS = [
  COMMENT,
  "resource",
  "locals",
  "terraform",
  "provider",
  "variable",
  "data",
  "ephemeral",
  "output",
  "check",
  "import",
  "moved",
];
/** Passing over these would drop objects, or delete what was meant to stay. */
const UNSUPPORTED_BLOCKS = new Map([
  ["module", "a module may declare drover resources, and only Terraform can read it"],
  ["removed", "only Terraform can honour this; annotate the object with drover/release instead"],
]);

/** A misspelt prefix must not pass for another provider's. `docker` is two edits away. */
function isDroverName(name: string): boolean {
  return resembles(name.split("_")[0], PROVIDER_NAME, 1);
}

/** Whether a document is Terraform's JSON, with drover's provider or resources in it. */
export function isTerraform(document: unknown): document is Block {
  if (!isBlock(document) || document.apiVersion !== undefined) return false;
  return [document.resource, document.provider]
    .flat()
    .some((block) => isBlock(block) && Object.keys(block).some(isDroverName));
}

/** `drover_machine.web: volumes[0].name: is required` */
function located({ path, message }: FieldProblem): FieldProblem {
  const subjectLength = path[0] === "resource" ? 3 : path[0] === "locals" ? 2 : 1;
  const words = path.slice(subjectLength > 2 ? 1 : 0, subjectLength);
  const subject = words.filter((word) => quoted(word).startsWith('"')).join(".");
  return {
    path,
    message: `${subject || "the file"}: ${describeProblem({ path: path.slice(subjectLength), message })}`,
  };
}

class Reading {
  readonly resources: Found[] = [];
  /** A fault that several resources come upon by reference is reported once. */
  readonly faults = new Set<Unresolved>();
  skipped = 0;
  readonly #resolver: Resolver;

  constructor(root: Block) {
    this.#resolver = new Resolver(root);
    for (const block of Object.keys(root).filter((key) => !BLOCKS.includes(key))) {
      const cause = UNSUPPORTED_BLOCKS.get(block) ?? `unknown block${suggestion(block, BLOCKS)}`;
      this.faults.add(new Unresolved([block], cause));
    }
    for (const [type, named] of this.#entries(root.resource ?? {}, ["resource"])) {
      const kind = KINDS_BY_TYPE.get(type);
      const path = ["resource", type];
      if (kind) for (const [name, body] of this.#entries(named, path)) this.#readResource(kind, body, [...path, name]);
      else if (isDroverName(type))
        this.faults.add(new Unresolved(path, `unknown resource type${suggestion(type, [...KINDS_BY_TYPE.keys()])}`));
      else this.skipped += Object.keys(named ?? {}).length;
    }
  }

  get size(): number {
    return this.#resolver.size;
  }

  #entries(block: unknown, path: Path): Array<[string, unknown]> {
    if (isBlock(block)) return Object.entries(block).filter(([key]) => key !== COMMENT);
    this.faults.add(new Unresolved(path, "must be a mapping"));
    return [];
  }

  #readResource(kind: Kind, body: unknown, path: Path): void {
    const schema = resourceSchemaOf(kind);
    const fields: Block = {};
    let isWhole = isBlock(body);
    for (const [attribute, value] of this.#entries(body, path)) {
      const at = [...path, attribute];
      try {
        if (isMetaArgument(attribute, value, at)) continue;
        const field = fieldNamed(schema, attribute, at);
        fields[field] = this.#resolver.valueAt(at, schema.properties?.[field]);
      } catch (fault) {
        if (!(fault instanceof Unresolved)) throw fault;
        this.faults.add(fault);
        isWhole = false;
      }
    }
    if (!isWhole) return;
    const { name, namespace, labels, annotations, ...spec } = fields;
    const metadata = { name, namespace, labels, annotations };
    this.resources.push({
      document: { apiVersion: API_VERSION, kind: kind.kind, metadata, ...(kind.inlineSpec ? spec : { spec }) },
      path,
      locate: (problem) => located({ ...problem, path: [...path, ...attributePath(kind, problem.path)] }),
    });
  }
}

/** Throws Unresolved for one that would have an effect under Terraform. */
function isMetaArgument(attribute: string, value: unknown, path: Path): boolean {
  const cause = UNSUPPORTED.get(attribute);
  if (cause) throw new Unresolved(path, cause);
  if (attribute === "provider" && value !== PROVIDER_NAME)
    throw new Unresolved(path, "names an alias, which may stand for another server");
  for (const [rule, setting] of attribute === "lifecycle" ? Object.entries(value ?? {}) : []) {
    if (rule === "create_before_destroy" || (setting instanceof Unquoted && setting.value === false)) continue;
    const instead = rule === "prevent_destroy" ? "; set protect instead" : "";
    throw new Unresolved([...path, rule], `only Terraform can honour this${instead}`);
  }
  return attribute === "provider" || attribute === "lifecycle" || WITHOUT_EFFECT.has(attribute);
}

/** Other providers' resources count as skipped. */
export function readTerraform(root: Block): {
  resources: Found[];
  faults: FieldProblem[];
  skipped: number;
  size: number;
} {
  const { resources, faults, skipped, size } = new Reading(root);
  return { resources, faults: Array.from(faults, located), skipped, size };
}
