/** Turns offsets in a text into lines and columns. It reads no further than it is asked about. */
export class Lines {
  readonly #text: string;
  readonly #starts = [0];

  constructor(text: string) {
    this.#text = text;
  }

  /** Both count from 1. */
  at(offset: number): { line: number; column: number } {
    const starts = this.#starts;
    for (let last = starts.at(-1) as number; last <= offset; starts.push(last))
      last = this.#text.indexOf("\n", last) + 1 || Infinity;
    let [low, high] = [0, starts.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - (starts[low] as number) + 1 };
  }
}
