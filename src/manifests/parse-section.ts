// Text to manifests. Pure, so that it runs the same on the main thread and in a worker.

import type { FieldProblem } from "../resources/kind.ts";
import { describeProblem, isMapping, quoted, readManifest } from "../resources/manifest.ts";
import { API_VERSION, DEFAULT_NAMESPACE, describeRef, idOf, type Manifest, refOf } from "../resources/object.ts";
import { MIB } from "../resources/quantity.ts";
import { findKind } from "../resources/registry.ts";
import { isInDialect } from "./ironcore/dialect.ts";
import { isNativeOnly } from "./kustomize/steps.ts";
import { PatchFault } from "./kustomize/traced.ts";
import { IGNORE_HINT, LARGEST_DOCUMENT_MIB } from "./limits.ts";
import { errorAt, type Place } from "./place.ts";
import { prepare } from "./prepare.ts";
import { findMention, isMeantForDrover, listIn, misspeltKeys } from "./recognize.ts";
import type { Section } from "./sections.ts";
import { isTerraform, readTerraform } from "./terraform/resources.ts";
import { composeDocuments } from "./yaml/compose.ts";
import { DocumentReader, type Found, type Path } from "./yaml/document.ts";
import { Lines } from "./yaml/lines.ts";
import type { YamlDocument } from "./yaml/nodes.ts";
import { isFields, settleScalars } from "./yaml/scalars.ts";

export interface ParseJob extends Section {
  /** Problems found later, such as another owner, to report at their place. Keyed by object id. */
  blame?: Map<string, FieldProblem[]>;
}

export interface Declaration extends Place {
  manifest: Manifest;
}

export interface ParsedSection {
  declarations: Declaration[];
  skipped: number;
  errors: string[];
  /** In characters, with aliases and references written out. Past the parser's `mostSize`, the rest is incomplete. */
  size: number;
  /** Set if it is skipped because no key opens it and all that drover would read are core Secrets, of these names. */
  locked?: { names: string[]; why: string };
}

/** Of one manifest. Finding the place of each takes a search. */
const MOST_PROBLEMS = 100;

/** `Machine web-1: `, as far as the document says so in words that are safe to repeat. */
function subjectOf({ kind: kindName, metadata }: Record<string, unknown>): string {
  const kind = kindName === "VirtualIP" ? kindName : findKind(kindName as string)?.kind;
  if (!kind) return "";
  const isShown = (word: unknown): word is string => quoted(word).startsWith('"');
  if (!isMapping(metadata) || !isShown(metadata.name)) return `${kind}: `;
  const namespace = isShown(metadata.namespace) ? metadata.namespace : DEFAULT_NAMESPACE;
  return `${describeRef({ kind, name: metadata.name, namespace })}: `;
}

export class SectionParser {
  readonly result: ParsedSection = { declarations: [], skipped: 0, errors: [], size: 0 };
  readonly #job: ParseJob;
  readonly #mostSize: number;
  readonly #lines: Lines;
  #mentionsDrover: boolean | undefined;
  #rewritten = false;

  constructor(job: ParseJob, mostSize: number = Infinity) {
    this.#mostSize = mostSize;
    this.#job = job;
    this.#lines = new Lines(job.text);
  }

  get #hint(): string {
    this.#mentionsDrover ??= /drover|apiVersion/i.test(this.#job.text);
    return this.#mentionsDrover ? "" : `; ${IGNORE_HINT}`;
  }

  /** The documents that parse. The others become errors. */
  *documents(): Generator<YamlDocument> {
    const { text } = this.#job;
    if (text.length > LARGEST_DOCUMENT_MIB * MIB) {
      this.error(0, `the document is larger than ${LARGEST_DOCUMENT_MIB} MiB${this.#hint || "; split it with ---"}`);
      return;
    }
    for (const composed of composeDocuments(text)) {
      if ("root" in composed) yield composed;
      else this.error(composed.offset, composed.cause + this.#hint);
    }
  }

  #place(offset: number): Place {
    const { line, column } = this.#lines.at(offset);
    return { file: this.#job.file, line: this.#job.firstLine + line - 1, column };
  }

  error(offset: number, cause: string): void {
    const unseen = /^.*\u00a0/.test(this.#job.text.slice(offset, offset + 200));
    this.result.errors.push(errorAt(this.#place(offset), unseen ? `${cause} (the line has a no-break space)` : cause));
  }

  read(document: YamlDocument, { rewritten = false }: { rewritten?: boolean } = {}): void {
    const reader = new DocumentReader(document);
    this.#rewritten = rewritten;
    for (const { offset, cause } of reader.faults) this.error(offset, cause + this.#hint);
    if (reader.faults.length > 0 || !this.#fits(reader.size)) return;
    // A Git LFS pointer, a link saved as a file and a manifest that lost its colons all read as one piece of text.
    if (typeof reader.value === "string") {
      this.error(reader.offsetOf([]), `is plain text, not a mapping with apiVersion and kind; ${IGNORE_HINT}`);
    } else if (isTerraform(reader.value)) {
      const { resources, faults, skipped, size } = readTerraform(reader.value);
      if (!this.#fits(size)) return;
      for (const { path, message } of faults) this.error(reader.offsetOf(path), message);
      for (const resource of resources) this.#readManifest(reader, resource);
      this.result.skipped += skipped;
    } else if (this.#readValue(reader, reader.value, [])) {
      for (const { offset, cause } of reader.manifestFaults.slice(0, MOST_PROBLEMS)) this.error(offset, cause);
    }
  }

  #fits(size: number): boolean {
    this.result.size += size;
    return this.result.size <= this.#mostSize;
  }

  /** Returns whether there was anything for drover in it. */
  #readValue(reader: DocumentReader, value: unknown, path: Path): boolean {
    if (value === null) return false;
    const list = listIn(value);
    if (list) {
      const skippedBefore = this.result.skipped;
      const found = list.items.map((item, index) => this.#readValue(reader, item, [...path, ...list.path, index]));
      if (found.includes(true)) return true;
      this.result.skipped = Math.min(this.result.skipped, skippedBefore + 1);
      return false;
    }
    const { steps } = this.#job;
    const isTranslated = isFields(value) && isInDialect(value) && !isNativeOnly(steps);
    if (isFields(value) && (isTranslated || isMeantForDrover(value))) {
      if (isTranslated || steps) this.#readPrepared(reader, value, path);
      else
        this.#readManifest(reader, {
          document: value,
          path,
          locate: (problem) => ({
            path: [...path, ...problem.path],
            message: subjectOf(settleScalars(value)) + describeProblem(problem),
          }),
        });
      return true;
    }
    const mention = findMention(value);
    if (!mention) this.result.skipped++;
    else {
      const cause = `${API_VERSION} belongs in apiVersion, at the top level of a document; ${IGNORE_HINT}`;
      this.error(reader.offsetOf([...path, ...mention]), cause);
    }
    return false;
  }

  #readPrepared(reader: DocumentReader, value: Record<string, unknown>, path: Path): void {
    const locate = (inner: Path): Place => this.#place(reader.offsetOf([...path, ...inner]));
    try {
      const subject = subjectOf(settleScalars({ kind: value.kind, metadata: value.metadata })).slice(0, -2);
      const prepared = prepare(value, locate, this.#job.steps, subject, ({ characters, copies }) =>
        this.#fits((reader.size + characters) * 2 ** copies - reader.size),
      );
      if (!prepared) return;
      const report = (problem: FieldProblem): void => {
        const message = subjectOf(settleScalars(prepared.written)) + describeProblem(problem);
        this.result.errors.push(errorAt(prepared.placeOf(problem.path), message));
      };
      prepared.problems.slice(0, MOST_PROBLEMS).forEach(report);
      if (prepared.problems.length === 0)
        this.#declare(reader, prepared.native, path, (problem) => report(prepared.asWritten(problem)));
    } catch (error) {
      if (!(error instanceof PatchFault)) throw error;
      this.result.errors.push(errorAt(error.place, error.message));
    }
  }

  #readManifest(reader: DocumentReader, { document, path, locate }: Found): void {
    this.#declare(reader, document, path, (problem) => {
      const located = locate(problem);
      this.error(reader.offsetOf(located.path), located.message);
    });
  }

  #declare(
    reader: DocumentReader,
    written: Found["document"],
    path: Path,
    report: (problem: FieldProblem) => void,
  ): void {
    const document = settleScalars(written, this.#rewritten);
    const misspelt = misspeltKeys(document);
    const { manifest, problems } = misspelt.length > 0 ? { problems: misspelt } : readManifest(document);
    const blamed = manifest && this.#job.blame?.get(idOf(refOf(manifest)));
    for (const problem of (problems ?? blamed ?? []).slice(0, MOST_PROBLEMS)) report(problem);
    if (!manifest) return;
    // These come along when an object is exported. A file says what should be, whichever object stands there now.
    if (manifest.metadata.uid !== undefined || manifest.metadata.resourceVersion !== undefined) {
      const { uid: _uid, resourceVersion: _version, ...metadata } = manifest.metadata;
      manifest.metadata = metadata;
    }
    const { file, line, column } = this.#place(reader.offsetOf(path));
    this.result.declarations.push({ manifest, file, line, column });
  }
}

export function parseSection(job: ParseJob, mostSize?: number): ParsedSection {
  const parser = new SectionParser(job, mostSize);
  for (const document of parser.documents()) parser.read(document);
  return parser.result;
}
