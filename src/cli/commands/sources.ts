// sync and approve.

import type { Client } from "../../client/client.ts";
import { SHORTEST_HASH, shortHash } from "../../resources/history.ts";
import type { ResourceOf } from "../../resources/kind.ts";
import { conditionOf } from "../../resources/object.ts";
import { Source } from "../../resources/registry.ts";

import { suspensionNote } from "../../resources/suspension.ts";
import { isConfirmed } from "../confirm.ts";
import { connect } from "../connect.ts";
import { counted, oneLine, print, reportFailure, tell } from "../terminal.ts";

type SourceObject = ResourceOf<typeof Source>;
type Hold = NonNullable<SourceObject["status"]["hold"]>;

export const NO_SOURCE = "there is no Source; start the server with --repo or --dir, or apply one";

function describeHold(name: string, { revision, reasons, effects, effectCount }: Hold): string {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${oneLine(line)}`);
  const hidden = effectCount - effects.length;
  return [
    `Source ${name} holds ${shortHash(revision)}:`,
    ...indented(reasons),
    ...(effectCount > 0 ? ["Its effects:", ...indented(effects)] : []),
    ...(hidden > 0 ? [`  and ${hidden} more`] : []),
  ].join("\n");
}

export function reportOutcome(source: SourceObject): void {
  const { name } = source.metadata;
  const { revision, objects = 0, errors = [], hold, rollback } = source.status;
  const ready = conditionOf(source, "Ready");
  const inForce = revision ? `${shortHash(revision)} stays in force` : "nothing is in force yet";
  const suspension = suspensionNote(source);
  if (suspension && !rollback) {
    reportFailure(`Source ${name} is suspended ${suspension}; ${inForce} until then, or until: drover resume ${name}`);
  } else if (ready?.status === "True") {
    print(`Source ${name} is at ${shortHash(revision)}, with ${counted(objects, "object")}`);
  } else if (errors.length > 0) {
    tell(errors.map(oneLine).join("\n"));
    reportFailure(`Source ${name} was not synced; ${inForce}`);
  } else if (hold && ready?.reason === "Held") {
    tell(describeHold(name, hold));
    reportFailure(`${inForce}; to go ahead, run: drover approve ${name} --revision ${shortHash(hold.revision)}`);
  } else if (hold && ready?.reason === "Frozen") {
    tell(describeHold(name, hold));
    reportFailure(
      `${inForce}; in an emergency, run: drover approve ${name} --revision ${shortHash(hold.revision)} --break-freeze`,
    );
  } else {
    reportFailure(`Source ${name}: ${ready?.message}`);
  }
  if (rollback)
    tell(`It is pinned to ${shortHash(rollback.revision)}, and takes no other commit until: drover resume ${name}`);
}

export async function sync(name: string | undefined): Promise<void> {
  const client = connect();
  const names = name === undefined ? (await client.list(Source)).items.map(({ metadata }) => metadata.name) : [name];
  if (names.length === 0) throw new Error(NO_SOURCE);
  for (const each of names) await client.sync(each).then(reportOutcome, reportFailure);
}

async function findHold(client: Client, name: string | undefined): Promise<{ name: string; hold: Hold }> {
  const sources = name === undefined ? (await client.list(Source)).items : [await client.get(Source, { name })];
  const held = sources.flatMap(({ metadata, status: { hold } }) => (hold ? [{ name: metadata.name, hold }] : []));
  if (!held[0]) throw new Error(`no commit${name ? ` of Source ${name}` : ""} waits for approval`);
  if (held.length > 1) throw new Error(`name the Source to approve: ${held.map((each) => each.name).join(", ")}`);
  return held[0];
}

export async function approve(
  given: string | undefined,
  options: { revision?: string; yes?: boolean; breakFreeze?: boolean },
): Promise<void> {
  const pinned = options.revision?.toLowerCase();
  if (pinned !== undefined && pinned.length < SHORTEST_HASH) {
    throw new Error(`--revision needs at least ${SHORTEST_HASH} digits of the commit's hash`);
  }
  const client = connect();
  const { name, hold } = await findHold(client, given);
  if (pinned && !hold.revision.startsWith(pinned)) {
    throw new Error(`the commit that waits is ${shortHash(hold.revision)}, not ${pinned}; nothing was approved`);
  }
  print(describeHold(name, hold));
  if (process.stdin.isTTY && !options.yes && !(await isConfirmed("Approve?"))) throw new Error("nothing was approved");
  reportOutcome(await client.approve(name, hold.digest, options.breakFreeze));
}
