import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { fileError } from "./place.ts";
import { type Section, sectionsOf } from "./sections.ts";
import type { Content } from "./tree.ts";

export interface Files {
  files: string[];
  /** One for each file. */
  contents: Content[];
  errors: string[];
}

/** Hands each section of the files to `visit`, in slices. What cannot be read goes to `errors`. */
export function visitSections(
  clock: Clock,
  { files, contents, errors }: Files,
  visit: (section: Section) => void,
): Promise<void> {
  function* sections(): Generator<Section> {
    for (const [index, file] of files.entries()) {
      const content = contents[index] as Content;
      if (Buffer.isBuffer(content)) yield* sectionsOf(file, content, errors);
      else errors.push(fileError(file, content.refusal));
    }
  }
  return forEachSliced(clock, sections(), visit);
}
