/** How long a reply's Retry-After, in seconds or as a date, asks to wait. 0 if it does not. */
export function retryAfterMs(headers: { "retry-after"?: string }, now: number): number {
  const after = headers["retry-after"] ?? "";
  const seconds = Number(after);
  return Math.max(0, (Number.isNaN(seconds) ? Date.parse(after) - now : seconds * 1000) || 0);
}
