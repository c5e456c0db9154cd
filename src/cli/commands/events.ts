import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../../resources/api.ts";
import type { Event } from "../../resources/event.ts";
import { connect } from "../connect.ts";
import { type DataFormat, printData, printStreamed, slashed } from "../formats.ts";
import { eventsAbout, namespaceIn, type Scope, select } from "../selection.ts";
import { age, type Row, Table } from "../table.ts";
import { exitWhenUnread, print, tell } from "../terminal.ts";

const RESUME_MS = 250;

interface EventsOptions extends Scope {
  output?: DataFormat;
  headers?: boolean;
  watch?: boolean;
}

export function eventRow({ metadata, type, reason, involvedObject, message }: Event): Row {
  return {
    Age: age(metadata.creationTimestamp),
    Type: type,
    Reason: reason,
    Object: slashed(involvedObject),
    Message: message,
  };
}

/** What happens to pools and sources concerns every namespace, so those events always show. */
function filterFor(words: string[], scope: Scope): (event: Event) => boolean {
  const namespace = namespaceIn(scope);
  const selections = words.length > 0 ? select(words, scope) : undefined;
  return ({ involvedObject: about }) =>
    (!namespace || !about.namespace || about.namespace === namespace) &&
    (selections?.some(
      ({ kind, names }) => kind.kind === about.kind && (names?.some(({ name }) => name === about.name) ?? true),
    ) ??
      true);
}

export async function events(words: string[], options: EventsOptions): Promise<void> {
  const { output, watch, allNamespaces } = options;
  const matches = filterFor(words, options);
  const client = connect();
  const table = new Table(options.headers);
  const show = async (batch: Event[]): Promise<void> => {
    if (output) for (const event of batch) await printStreamed(event, output);
    else if (batch.length > 0) print(table.format(batch.map(rowOf)));
  };
  const rowOf = (event: Event): Row => ({
    Namespace: allNamespaces ? event.involvedObject.namespace : undefined,
    ...eventRow(event),
  });
  exitWhenUnread();
  const [only, other] = words.length > 0 ? select(words, options) : [];
  const list = await client.events({ fieldSelector: only && !other ? eventsAbout(only) : undefined });
  const items = list.items.filter(matches);
  if (output && !watch) return printData({ items }, output);
  await show(items);
  if (!watch) return items.length === 0 ? tell("No events found.") : undefined;
  for (let { resourceVersion } = list.metadata; ; await sleep(RESUME_MS)) {
    try {
      for await (const { type, object } of client.watchEvents({ resourceVersion })) {
        resourceVersion = object.metadata.resourceVersion;
        if (type === "ADDED" && matches(object)) await show([object]);
      }
    } catch (error) {
      if (error instanceof ApiError) throw error;
    }
    // This ends the command unless a server is there to go on with.
    await client.events({ limit: 1 });
  }
}
