import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { type Recipes, sectionsUnder } from "./kustomize/steps.ts";
import { MOST_DOCUMENTS } from "./limits.ts";
import { fileError } from "./place.ts";
import { type Section, sectionsOf } from "./sections.ts";
import type { Content } from "./tree.ts";

export interface Files {
  files: string[];
  /** One for each file. */
  contents: Content[];
  errors: string[];
  recipes?: Recipes;
}

function* sectionsIn({ files, contents, errors, recipes }: Files): Generator<Section> {
  let count = 0;
  for (const [index, file] of files.entries()) {
    const content = contents[index] as Content;
    if (!Buffer.isBuffer(content)) errors.push(fileError(file, content.refusal));
    for (const section of Buffer.isBuffer(content) ? sectionsOf(file, content, errors) : []) {
      const own = recipes?.get(file);
      if (own) yield* sectionsUnder(section, own);
      else yield section;
      count += own?.length ?? 1;
      if (count > MOST_DOCUMENTS) return;
    }
  }
}

/** The sections of all the files, cut in slices. What cannot be read is added to their errors. */
export async function cutFiles(clock: Clock, files: Files): Promise<Section[]> {
  const sections: Section[] = [];
  await forEachSliced(clock, sectionsIn(files), (section) => void sections.push(section));
  const excess = sections[MOST_DOCUMENTS];
  if (!excess) return sections;
  files.errors.push(fileError(excess.file, `with this file there are over ${MOST_DOCUMENTS} documents to read`));
  return [];
}
