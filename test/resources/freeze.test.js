import { expect, test } from "vitest";
import { freezeAt, freezeWindow } from "../../src/resources/freeze.ts";

const weekend = { schedule: "0 16 * * FRI", duration: "64h", timeZone: "Europe/Berlin" };
const at = (time, ...windows) =>
  freezeAt(
    windows.map((window) => freezeWindow.parse(window)),
    Date.parse(time),
  );

test.each([
  ["just before it", "2030-01-04T14:59:59.999Z", undefined],
  ["at its start", "2030-01-04T15:00:00Z", { until: "2030-01-07T07:00:00Z" }],
  ["just before its end", "2030-01-07T06:59:59.999Z", { until: "2030-01-07T07:00:00Z" }],
  ["at its end", "2030-01-07T07:00:00Z", undefined],
  ["in summer time", "2030-07-05T14:00:00Z", { until: "2030-07-08T06:00:00Z" }],
])("a recurring window goes by its zone's clocks: %s", (_, time, expected) => {
  expect(at(time, weekend)).toEqual(expected);
});

test("a one-off window has its bounds, and windows that touch make one freeze", () => {
  const monday = { from: "2030-01-07T08:00:00+01:00", until: "2030-01-08T00:00:00Z", reason: "audit" };
  expect(at("2030-01-07T06:59:59Z", monday)).toBeUndefined();
  expect(at("2030-01-07T07:00:00Z", monday)).toEqual({ until: "2030-01-08T00:00:00Z", reason: "audit" });
  expect(at("2030-01-05T00:00:00Z", monday, weekend)).toEqual({ until: "2030-01-08T00:00:00Z" });
});

test("a window that always reopens has no end, and one that never opens freezes nothing", () => {
  expect(at("2030-01-05T00:00:30Z", { schedule: "* * * * *", duration: "1h" })).toEqual({});
  expect(at("2030-01-05T00:00:30Z", { schedule: "0 0 30 2 *", duration: "1h" })).toBeUndefined();
});

test.each([
  [{ ...weekend, schedule: "0 0 16 * * FRI" }, "five cron fields"],
  [{ ...weekend, schedule: "2030-01-01T00:00:00" }, "five cron fields"],
  [{ ...weekend, timeZone: "Europe/Atlantis" }, "a time zone"],
  [{ schedule: "0 16 * * FRI" }, "needs either"],
  [{ ...weekend, until: "2030-01-01T00:00:00Z" }, "needs either"],
  [{ until: "2030-01-01" }, "with its offset"],
  [{ from: "2030-01-02T00:00:00Z", until: "2030-01-01T00:00:00Z" }, "after from"],
])("%j is refused", (window, cause) => {
  expect(freezeWindow.safeParse(window).error.issues[0].message).toContain(cause);
});
