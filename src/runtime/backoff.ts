/** The first delay, doubled for each earlier failure, up to the longest. */
export function doubledMs(firstMs: number, earlierFailures: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** earlierFailures, longestMs);
}
