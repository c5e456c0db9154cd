export interface Place {
  file: string;
  line: number;
  column: number;
}

/** Turns a path in the tree into the name that errors give it. */
export type Rename = (file: string) => string;

/** A file's name is the user's text: its control characters must not reach a terminal or a log. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");
}

export function describePlace({ file, line, column }: Place): string {
  return `${printable(file)}:${line}:${column}`;
}

export function errorAt(place: Place, cause: string): string {
  return `${describePlace(place)}: ${cause}`;
}

/** An error about a file as a whole. */
export function fileError(file: string, cause: string): string {
  return errorAt({ file, line: 1, column: 1 }, cause);
}
