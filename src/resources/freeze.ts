// Times in which a Source takes no commits.
import { Cron } from "croner";
import * as z from "zod";
import { duration, field } from "./field.ts";

/** A freeze that is continued by more windows than this is said to have no end in sight. */
const MOST_WINDOWS_IN_A_ROW = 64;

function cronOf(schedule: string, timezone: string): Cron {
  return new Cron(schedule, { timezone, mode: "5-part" });
}

function isSchedule(schedule: string): boolean {
  // The library takes text with a colon for a date.
  return !schedule.includes(":") && Cron.validate(schedule, { mode: "5-part" }).valid;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

const instant = z
  .string()
  .refine(
    (text) => z.iso.datetime({ offset: true }).safeParse(text).success,
    "must be a time with its offset, such as 2030-12-24T00:00:00Z or 2030-12-24T00:00:00+01:00",
  );

export const freezeWindow = z
  .strictObject({
    schedule: field(
      z.string().max(256).refine(isSchedule, "must be five cron fields, such as 0 16 * * FRI").optional(),
      "When a recurring freeze starts, as in cron.",
    ),
    duration: field(duration(1000).optional(), "How long it lasts from each start."),
    timeZone: field(
      z.string().max(64).refine(isTimeZone, "must be a time zone, such as Europe/Berlin").default("UTC"),
      "Whose clocks the schedule goes by.",
    ),
    from: field(instant.optional(), "When a one-off freeze starts. Without it, at once."),
    until: field(instant.optional(), "When a one-off freeze ends."),
    reason: field(z.string().max(200).optional(), "Shown to whoever waits."),
  })
  .refine(
    ({ schedule, duration, from, until }) =>
      until === undefined ? schedule && duration && from === undefined : schedule === undefined && !duration,
    "needs either schedule and duration, or until and perhaps from",
  )
  .refine(({ from = "", until = "" }) => !(Date.parse(from) >= Date.parse(until)), {
    path: ["until"],
    message: "must be after from",
  });

type Window = z.output<typeof freezeWindow>;

export interface Freeze {
  /** Absent if no end is in sight. */
  until?: string;
  reason?: string;
}

/** When the window closes, if it is open at that time. */
function endOf({ schedule, duration = 0, timeZone, from, until = "" }: Window, time: number): number | undefined {
  if (schedule === undefined)
    return !(Date.parse(from ?? "") > time) && time < Date.parse(until) ? Date.parse(until) : undefined;
  const [start] = cronOf(schedule, timeZone).previousRuns(1, new Date(Math.floor(time / 1000) * 1000 + 1000));
  return start && time < start.getTime() + duration ? start.getTime() + duration : undefined;
}

/** Windows that overlap or touch make one freeze. */
export function freezeAt(windows: Window[], now: number): Freeze | undefined {
  const open = windows.find((window) => endOf(window, now));
  if (!open) return undefined;
  let end = now;
  for (let count = 0; count < MOST_WINDOWS_IN_A_ROW; count++) {
    const later = Math.max(end, ...windows.map((window) => endOf(window, end) ?? end));
    if (later === end) return { until: new Date(end).toISOString().replace(".000Z", "Z"), reason: open.reason };
    end = later;
  }
  return { reason: open.reason };
}
