// From a server's marks to the time that each step takes.
import { median, report } from "../lab.js";

/** The same in every process of a machine. */
export const monotonicMs = () => Number(process.hrtime.bigint()) / 1e6;

/** `spans` has the start and end of each try. Only those whose marks come in the most common order are shown. */
export function printTimeline(title, spans, marks) {
  const tries = spans.map(([start, end]) => [
    [start],
    ...marks.filter(([time]) => time > start && time < end),
    [end, "the client has seen Running"],
  ]);
  const orderOf = (steps) => steps.map(([, label]) => label).join();
  const [alike] = tries
    .map((one) => tries.filter((other) => orderOf(other) === orderOf(one)))
    .sort((one, other) => other.length - one.length);
  report(
    title,
    spans.map(([start, end]) => end - start),
    "ms",
  );
  console.log(`  Medians of the ${alike.length} whose steps came in this order:`);
  for (let step = 1; step < alike[0].length; step++) {
    const taken = median(alike.map((steps) => steps[step][0] - steps[step - 1][0]));
    console.log(`  ${taken.toFixed(2).padStart(6)} ms until ${alike[0][step][1]}`);
  }
}
