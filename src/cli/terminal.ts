// All that commands write passes through here, so that text from a server or a file cannot steer the terminal.
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../runtime/log.ts";

/** Control characters but tab and newline, and the marks that reverse the direction of text. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

const PLAIN_LINE = /^[ -~]*$/;
const NOT_PLAIN = /[^ -~\n]/;

export function printable(text: string): string {
  if (!NOT_PLAIN.test(text)) return text;
  return stripVTControlCharacters(text).replace(UNPRINTABLE, "");
}

export function oneLine(text: string): string {
  return PLAIN_LINE.test(text) ? text : printable(text).replace(/[\t\n]+/g, " ");
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** For the person watching, not for a pipe. */
export function tell(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function shellWord(text: string): string {
  return /^[-\w./]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Makes the command exit 1, but lets it finish its other work. */
export function reportFailure(error: unknown): void {
  tell(`error: ${oneLine(messageOf(error))}`);
  process.exitCode = 1;
}

/** A reader that leaves, as `head` does, is no failure, and must not cut short a write or a wait. */
export function handleOutputErrors(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") reportFailure(error);
  });
  process.stderr.on("error", () => {});
}

/** For commands whose only work is to print. */
export function exitWhenUnread(): void {
  process.stdout.on("error", () => process.exit());
}
