// drift, suspend, resume and alert test.

import { findConnection } from "../../client/connection.ts";
import { DriftClient } from "../../client/drift.ts";
import { type DriftItem, describeField } from "../../resources/drift.ts";
import { shortHash } from "../../resources/history.ts";
import type { Kind } from "../../resources/kind.ts";
import { describeOwner, describeRef, type Named } from "../../resources/object.ts";
import { Alert, Source } from "../../resources/registry.ts";
import { describeSuspension } from "../../resources/suspension.ts";
import { connect } from "../connect.ts";
import { type DataFormat, printData } from "../formats.ts";
import { type Scope, selectExplicitly } from "../selection.ts";
import { age } from "../table.ts";
import { oneLine, print, reportFailure } from "../terminal.ts";
import { sourceNames, theOnly } from "./history.ts";

const THERE_ARE_DIFFERENCES = 2;

function describeItem({ object, summary, by, since, fields, owner, file, revision, state, note }: DriftItem): string {
  const place =
    owner && `${describeOwner(owner)}${file ? `, ${file}` : ""}${revision ? ` at ${shortHash(revision)}` : ""}`;
  const lines = [...fields.map(describeField), by && `By: ${by}`, place && `Owner: ${place}`, `${state}: ${note}`];
  const heading = oneLine(`${describeRef(object)}: ${summary}, ${age(since)} ago`);
  return [heading, ...lines.flatMap((line) => (line ? `  ${oneLine(line)}` : []))].join("\n");
}

export async function listDrift({ namespace, output }: { namespace?: string; output?: DataFormat }): Promise<void> {
  // An unset shell variable must not make a check pass.
  if (namespace === "") throw new Error("--namespace is empty");
  const report = await new DriftClient(findConnection()).report();
  const items = report.items.filter(({ object }) => !namespace || object.namespace === namespace);
  // A suspended Source bears on every namespace.
  const suspensions = report.suspensions.filter(
    ({ object }) => !namespace || (object.namespace ?? namespace) === namespace,
  );
  if (items.length > 0) process.exitCode = THERE_ARE_DIFFERENCES;
  if (output) return printData({ items, suspensions }, output);
  print(items.map(describeItem).join("\n\n") || "No drift.");
  if (suspensions.length > 0) print("\nSuspended:");
  for (const each of suspensions) print(oneLine(`  ${describeRef(each.object)}, ${describeSuspension(each)}`));
}

/** `act` resolves to what is to be said of the object. One that fails does not stop the others. */
async function forEachNamed(
  given: string[],
  scope: Scope,
  act: (client: DriftClient, kind: Kind, named: Named) => Promise<string>,
): Promise<void> {
  const words = given.length === 1 && !given[0]?.includes("/") ? [Source.kind, ...given] : given;
  const selections = selectExplicitly(words, scope);
  const client = new DriftClient(findConnection());
  for (const { kind, names = [] } of selections) {
    for (const named of names) {
      const subject = describeRef({ kind: kind.kind, ...named });
      await act(client, kind, named).then((outcome) => print(`${subject} ${outcome}`), reportFailure);
    }
  }
}

export function suspend(words: string[], options: Scope & { for?: string; reason?: string }): Promise<void> {
  return forEachNamed(words, options, async (client, kind, named) => {
    const { until } = await client.suspend(kind, named, { duration: options.for, reason: options.reason });
    return `is suspended until ${until}; drover resume ends that sooner`;
  });
}

export async function resume(given: string[], scope: Scope): Promise<void> {
  const words = given.length > 0 ? given : [theOnly(await sourceNames(connect()))];
  return forEachNamed(words, scope, async (client, kind, named) =>
    (await client.resume(kind, named)).resumed ? "is resumed" : "was not suspended",
  );
}

export function dismiss(words: string[], scope: Scope): Promise<void> {
  return forEachNamed(words, scope, async (client, kind, named) => {
    await client.dismiss(kind, named);
    return "is no longer listed as drifted";
  });
}

export async function testAlerts(given: string[]): Promise<void> {
  const names = given.length > 0 ? given : (await connect().list(Alert)).items.map(({ metadata }) => metadata.name);
  if (names.length === 0) throw new Error("there is no Alert; declare one first");
  const client = new DriftClient(findConnection());
  for (const name of names)
    await client.testAlert(name).then(() => print(`Alert ${name}: the receiver took the sample`), reportFailure);
}
