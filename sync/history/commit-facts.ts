import { printable } from "../../src/manifests/place.ts";
import type { CommitFacts } from "../../src/resources/history.ts";

const LONGEST_TEXT = 200;

/** From the raw object, since `git log` runs whatever the repository's settings name for showing signatures. */
export function factsIn(object: Buffer): CommitFacts {
  const [headers = "", message = ""] = object.toString().split("\n\n", 2);
  const seconds = /^committer .*> (\d{1,11}) /m.exec(headers)?.[1];
  // A slice would keep the whole message alive.
  const shown = (text: string = ""): string => Buffer.from(printable(text.slice(0, LONGEST_TEXT).trim())).toString();
  return {
    author: shown(/^author (.*>)/m.exec(headers)?.[1]),
    subject: shown(message.split("\n", 1)[0]),
    committedAt: seconds && new Date(Number(seconds) * 1000).toISOString(),
  };
}
