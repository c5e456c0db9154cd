import ms from "ms";
import { oneLine } from "./terminal.ts";

export type Row = Record<string, string | number | undefined>;

const GAP = "   ";

export function age(timestamp: string): string {
  return ms(Math.max(1000, Date.now() - Date.parse(timestamp)));
}

/**
 * Columns of plain text, without those that are empty. It remembers their widths, so that a watch can add rows
 * under the same headings, and its cost is linear in the rows: table libraries give up one or the other.
 */
export class Table {
  readonly #widths = new Map<string, number>();
  readonly #withHeadings: boolean;

  constructor(withHeadings = true) {
    this.#withHeadings = withHeadings;
  }

  /** The headings come first, and again whenever a column gets its first value. */
  format(rows: Row[]): string {
    const shownBefore = this.#shown().length;
    const cells = rows.map((row) => this.#measure(row));
    const shown = this.#shown();
    const line = (cellOf: (heading: string) => string): string =>
      shown
        .map(([heading, width]) => cellOf(heading).padEnd(width))
        .join(GAP)
        .trimEnd();
    const lines = cells.map((row) => line((heading) => row[heading] || (heading === "Message" ? "" : "-")));
    if (this.#withHeadings && shown.length > shownBefore) lines.unshift(line((heading) => heading.toUpperCase()));
    return lines.join("\n");
  }

  #measure(row: Row): Record<string, string> {
    const cells: Record<string, string> = {};
    for (const heading in row) {
      const cell = oneLine(String(row[heading] ?? ""));
      const needed = cell === "" ? 0 : Math.max(cell.length, heading.length);
      this.#widths.set(heading, Math.max(needed, this.#widths.get(heading) ?? 0));
      cells[heading] = cell;
    }
    return cells;
  }

  #shown(): Array<[string, number]> {
    return [...this.#widths].filter(([, width]) => width > 0);
  }
}
