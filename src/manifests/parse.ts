// Parses sections without holding up the event loop: a small change here, in slices, and a large one in workers.
import { availableParallelism } from "node:os";
import type { Manifest } from "../resources/object.ts";
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { packageFile } from "../runtime/package-file.ts";
import { type ParsedSection, type ParseJob, parseSection } from "./parse-section.ts";
import type { Place } from "./place.ts";
import type { Section } from "./sections.ts";
import type { AgeKeys } from "./sops/keys.ts";

export interface Declaration extends Place {
  manifest: Manifest;
}

export interface SectionReading {
  section: Section;
  declarations: Declaration[];
  skipped: number;
  errors: string[];
}

/** Below this many characters in all, starting a worker takes longer than the parsing. */
const INLINE_TOTAL = 256 * 1024;
/** A section cannot be paused, so a longer one, or one to decrypt, never runs on the main thread. */
const INLINE_SECTION = 32 * 1024;
const BATCH_CHARACTERS = 64 * 1024;
const CHARACTERS_PER_WORKER = 1024 * 1024;
const MOST_WORKERS = 4;

function batchesOf(jobs: ParseJob[]): ParseJob[][] {
  const batches: ParseJob[][] = [];
  let room = 0;
  for (const job of jobs) {
    if (room <= 0) {
      batches.push([]);
      room = BATCH_CHARACTERS;
    }
    batches.at(-1)?.push(job);
    room -= job.text.length;
  }
  return batches;
}

async function parseInWorkers(jobs: ParseJob[], keys: AgeKeys, characters: number): Promise<ParsedSection[]> {
  const { Tinypool } = await import("tinypool");
  const threads = Math.min(availableParallelism(), MOST_WORKERS, Math.ceil(characters / CHARACTERS_PER_WORKER));
  const filename = packageFile("dist/parse.worker.js");
  const pool = new Tinypool({ filename, minThreads: threads, maxThreads: threads, concurrentTasksPerWorker: 2 });
  try {
    return (
      await Promise.all(batchesOf(jobs).map((batch): Promise<ParsedSection[]> => pool.run({ jobs: batch, keys })))
    ).flat();
  } finally {
    await pool.destroy();
  }
}

/** One reading for each job, in order. */
export async function readSections(clock: Clock, jobs: ParseJob[], keys: AgeKeys): Promise<SectionReading[]> {
  const characters = jobs.reduce((sum, { text }) => sum + text.length, 0);
  const isLarge =
    characters > INLINE_TOTAL || jobs.some(({ text, encrypted }) => encrypted || text.length > INLINE_SECTION);
  const parsed = isLarge ? await parseInWorkers(jobs, keys, characters) : [];
  if (!isLarge) await forEachSliced(clock, jobs, (job) => void parsed.push(parseSection(job)));

  const readings = parsed.map(
    ({ skipped, errors }, index): SectionReading => ({
      section: jobs[index] as Section,
      declarations: [],
      skipped,
      errors,
    }),
  );
  const found = parsed.flatMap(({ manifests }, index) => manifests.map((each) => ({ each, index })));
  await forEachSliced(clock, found, ({ each: { json, line, column }, index }) => {
    const { section, declarations } = readings[index] as SectionReading;
    declarations.push({ manifest: JSON.parse(json), file: section.file, line, column });
  });
  return readings;
}
