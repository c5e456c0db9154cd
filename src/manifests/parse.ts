// Parses sections without holding up the event loop: here, in slices, but for those that cannot be cut short enough.
import type { Tinypool } from "tinypool";
import { MIB } from "../resources/quantity.ts";
import { kindOf } from "../resources/registry.ts";
import { sharedLabels, sharedSpec } from "../resources/shared-parts.ts";
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { packageFile } from "../runtime/package-file.ts";
import { LARGEST_READING_MIB } from "./limits.ts";
import type { Packed, Task } from "./parse.worker.ts";
import { type Declaration, type ParsedSection, type ParseJob, parseSection } from "./parse-section.ts";
import { errorAt } from "./place.ts";
import type { Section } from "./sections.ts";
import type { AgeKeys } from "./sops/keys.ts";

export type { Declaration };

export interface SectionReading extends ParsedSection {
  section: Section;
}

/** A section cannot be paused, so a longer one, or one to decrypt, never runs on the main thread. */
const LONGEST_INLINE = 64 * 1024;
/** Nor does one that aliases or references make this large. */
const LARGEST_INLINE = 4 * LONGEST_INLINE;
/** Left to itself, a thread lets its garbage grow to tens of MiB. */
const WORKER_LIMITS = { maxYoungGenerationSizeMb: 8 };
const EXPANDS_TOO_FAR = `with this document, aliases and references expand what is read past ${LARGEST_READING_MIB} MiB`;

function parseInline(job: ParseJob): ParsedSection | undefined {
  if (job.encrypted || job.text.length > LONGEST_INLINE) return undefined;
  const parsed = parseSection(job, LARGEST_INLINE);
  return parsed.size > LARGEST_INLINE ? undefined : parsed;
}

/** One thread, which lives no longer than the work. */
async function startWorker(): Promise<Tinypool> {
  const { Tinypool } = await import("tinypool");
  const filename = packageFile("dist/parse.worker.js");
  return new Tinypool({ filename, minThreads: 1, maxThreads: 1, resourceLimits: WORKER_LIMITS });
}

async function parseInWorker(clock: Clock, worker: Tinypool, task: Task): Promise<ParsedSection> {
  const packed: Packed = await worker.run(task);
  const declarations: Declaration[] = [];
  await forEachSliced(clock, packed.declarations, (json) => {
    const declaration: Declaration = JSON.parse(json);
    const { manifest } = declaration;
    manifest.spec = sharedSpec(kindOf(manifest), manifest.spec);
    manifest.metadata.labels &&= sharedLabels(manifest.metadata.labels);
    declarations.push(declaration);
  });
  return { ...packed, declarations };
}

/** One reading for each job, in order. If they are too large together, all are empty and one says so. */
export async function readSections(clock: Clock, jobs: ParseJob[], keys: AgeKeys): Promise<SectionReading[]> {
  const readings: SectionReading[] = [];
  const heavy: Array<[index: number, job: ParseJob]> = [];
  let room = LARGEST_READING_MIB * MIB;
  let last: Section | undefined;
  const keep = (
    index: number,
    section: Section,
    { declarations, skipped, errors, size, locked }: ParsedSection,
  ): void => {
    readings[index] = { section, declarations, skipped, errors, size, locked };
    room -= size;
    last = section;
  };
  await forEachSliced(clock, jobs.entries(), ([index, job]) => {
    const parsed = room < 0 ? undefined : parseInline(job);
    if (parsed) keep(index, job, parsed);
    else heavy.push([index, job]);
  });
  let worker: Tinypool | undefined;
  try {
    for (const [index, job] of heavy) {
      if (room < 0) break;
      worker ??= await startWorker();
      keep(index, job, await parseInWorker(clock, worker, { job, keys, mostSize: room }));
    }
  } finally {
    await worker?.destroy();
  }
  if (!last || room >= 0) return readings;
  const error = errorAt({ file: last.file, line: last.firstLine, column: 1 }, EXPANDS_TOO_FAR);
  return jobs.map((section) => ({
    section,
    declarations: [],
    skipped: 0,
    errors: section === last ? [error] : [],
    size: 0,
  }));
}
