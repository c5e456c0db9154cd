import { type DataFormat, printData } from "../formats.ts";
import { dataFolderAt } from "../serve/data-folder.ts";
import type { HostOptions } from "../serve/host-commands.ts";
import { counted, oneLine, print } from "../terminal.ts";
import { type Finding, perform } from "./check.ts";
import { folderChecks } from "./folder.ts";
import { GUEST_CHECKS } from "./guests.ts";
import { PROGRAM_CHECKS } from "./programs.ts";
import { serverChecks } from "./server.ts";

interface DoctorOptions extends Pick<HostOptions, "data" | "driver"> {
  output?: DataFormat;
}

function linesOf({ name, required, ok, neededFor, message, remedy }: Finding): string[] {
  const verdict = ok ? "ok" : required ? "FAILED" : "optional";
  const heading = `${verdict.padEnd(10)}${name.padEnd(11)}`;
  const advice = ok ? [] : [`Needed for ${neededFor}.`, `Remedy: ${remedy}`];
  return [heading + oneLine(message), ...advice.map((line) => " ".repeat(heading.length) + oneLine(line))];
}

function summaryOf(failed: Finding[]): string {
  const required = failed.filter((finding) => finding.required).length;
  const optional = failed.length - required;
  const verdict = required > 0 ? `${counted(required, "required check")} failed.` : "All that is required is there.";
  return optional > 0 ? `${verdict} ${counted(optional, "optional check")} did not pass.` : verdict;
}

export async function doctor({ data, driver, output }: DoctorOptions): Promise<void> {
  const runsGuests = driver === "qemu";
  const checks = [
    ...PROGRAM_CHECKS,
    ...folderChecks(dataFolderAt(data, "drover"), runsGuests),
    ...(runsGuests ? GUEST_CHECKS : []),
    ...serverChecks(),
  ];
  const findings = await Promise.all(checks.map(perform));
  const failed = findings.filter((finding) => !finding.ok);
  const ok = !failed.some((finding) => finding.required);
  if (output) await printData({ ok, checks: findings }, output);
  else print([...findings.flatMap(linesOf), "", summaryOf(failed)].join("\n"));
  if (!ok) process.exitCode = 1;
}
