/** No longer than `longest`, the ellipsis included. */
export function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
}

/** The first `most` lines, and one that counts the rest. `total` includes any that were left out before. */
export function firstOf(lines: string[], most: number, total: number = lines.length): string[] {
  return total > most ? [...lines.slice(0, most), `and ${total - most} more`] : lines;
}
