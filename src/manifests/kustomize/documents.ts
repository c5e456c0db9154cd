// Reads the files that say how to build: kustomizations and patches.

import { errorAt, type Place } from "../place.ts";
import type { Section } from "../sections.ts";
import { composeDocuments } from "../yaml/compose.ts";
import { DocumentReader } from "../yaml/document.ts";
import { Lines } from "../yaml/lines.ts";
import type { Locator } from "./traced.ts";

export interface Located {
  value: unknown;
  locate: Locator;
  /** In characters, with aliases written out. */
  size: number;
}

/** Those that parse and are not empty. The faults of the others are added to `errors`. */
export function documentsIn(
  { file, firstLine, text, indent = 0 }: Section & { indent?: number },
  errors: string[],
): Located[] {
  const lines = new Lines(text);
  const placeAt = (offset: number): Place => {
    const { line, column } = lines.at(offset);
    return { file, line: firstLine + line - 1, column: column + indent };
  };
  return Array.from(composeDocuments(text)).flatMap((composed) => {
    const reader = "root" in composed ? new DocumentReader(composed) : undefined;
    const faults = "root" in composed ? [...(reader?.faults ?? []), ...(reader?.manifestFaults ?? [])] : [composed];
    for (const { offset, cause } of faults) errors.push(errorAt(placeAt(offset), cause));
    if (!reader || faults.length > 0 || reader.value === null) return [];
    return {
      value: reader.value,
      size: reader.size,
      locate: (path) => placeAt(reader.offsetOf(path)),
    } satisfies Located;
  });
}
