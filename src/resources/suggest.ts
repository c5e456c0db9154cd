import { closest, distance } from "fastest-levenshtein";

/** `; did you mean X?` if one candidate is close to what was written, else nothing. */
export function suggestion(written: string, candidates: readonly string[]): string {
  if (candidates.length === 0 || written.length > 64) return "";
  const folded = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(written.toLowerCase(), folded);
  const close = distance(written.toLowerCase(), best) <= Math.max(2, written.length / 3);
  return close ? `; did you mean ${candidates[folded.indexOf(best)]}?` : "";
}
