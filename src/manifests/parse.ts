// Parses sections without holding up the event loop: here, in slices, but for those that cannot be cut short enough.
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { packageFile } from "../runtime/package-file.ts";
import type { Packed } from "./parse.worker.ts";
import { type Declaration, type ParsedSection, type ParseJob, parseSection } from "./parse-section.ts";
import type { Section } from "./sections.ts";
import type { AgeKeys } from "./sops/keys.ts";

export type { Declaration };

export interface SectionReading extends ParsedSection {
  section: Section;
}

/** A section cannot be paused, so a longer one, or one to decrypt, never runs on the main thread. */
const LONGEST_INLINE = 64 * 1024;
/** Left to itself, a thread lets its garbage grow to tens of MiB. */
const WORKER_LIMITS = { maxYoungGenerationSizeMb: 8 };

function needsWorker({ text, encrypted }: ParseJob): boolean {
  return encrypted || text.length > LONGEST_INLINE;
}

/** One thread, which lives no longer than the work. */
async function parseInWorker(clock: Clock, jobs: ParseJob[], keys: AgeKeys): Promise<Map<ParseJob, ParsedSection>> {
  const { Tinypool } = await import("tinypool");
  const filename = packageFile("dist/parse.worker.js");
  const pool = new Tinypool({ filename, minThreads: 1, maxThreads: 1, resourceLimits: WORKER_LIMITS });
  const parsed = new Map<ParseJob, ParsedSection>();
  try {
    for (const job of jobs) {
      const { declarations: packed, ...rest }: Packed = await pool.run({ job, keys });
      const declarations: Declaration[] = [];
      await forEachSliced(clock, packed, (json) => void declarations.push(JSON.parse(json)));
      parsed.set(job, { ...rest, declarations });
    }
    return parsed;
  } finally {
    await pool.destroy();
  }
}

/** One reading for each job, in order. */
export async function readSections(clock: Clock, jobs: ParseJob[], keys: AgeKeys): Promise<SectionReading[]> {
  const heavy = jobs.filter(needsWorker);
  const fromWorker = heavy.length > 0 ? await parseInWorker(clock, heavy, keys) : undefined;
  const readings: SectionReading[] = [];
  await forEachSliced(clock, jobs, (section) => {
    readings.push({ section, ...(fromWorker?.get(section) ?? parseSection(section)) });
  });
  return readings;
}
