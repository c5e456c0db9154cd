/** What a later release has written may be misread, and then spoilt. */
export function refuseNewer(subject: string, format: number, newestKnown: number): void {
  if (format > newestKnown)
    throw new Error(`${subject} has format ${format}, and this drover reads up to ${newestKnown}; use a newer release`);
}
