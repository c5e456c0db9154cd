import type { Client } from "../../client/client.ts";
import { attachmentCells, attachmentsOf, factsOf } from "../../resources/describe.ts";
import type { Event } from "../../resources/event.ts";
import type { Kind, ResourceOf } from "../../resources/kind.ts";
import { idOf, type ObjectRef, type Resource, refOf } from "../../resources/object.ts";
import { Machine } from "../../resources/registry.ts";
import { redact } from "../../resources/sensitive.ts";
import { rememberFor } from "../../runtime/memo.ts";
import { toYaml } from "../../runtime/yaml.ts";
import { connect } from "../connect.ts";
import { slashed } from "../formats.ts";
import { eventsAbout, fetchSelected, nothingFound, type Scope, select } from "../selection.ts";
import { age, type Row, Table } from "../table.ts";
import { exitWhenUnread, oneLine, print, tell } from "../terminal.ts";
import { eventRow } from "./events.ts";

const EVENTS_SHOWN = 20;
/** For more machines than this, one list of a kind is quicker than a request for each attachment. */
const MOST_ASKED_SINGLY = 100;

type Find = (kind: Kind, ref: ObjectRef) => Promise<Resource | undefined>;

function findByListing(client: Client, namespace: string | undefined): Find {
  const list = rememberFor(async (kind: Kind) => {
    const { items } = await client.list(kind, { namespace });
    return new Map(items.map((object) => [idOf(refOf(object)), object]));
  });
  return async (kind, ref) => (await list(kind)).get(idOf(ref));
}

function facts(object: Resource): string[] {
  const lines = factsOf(object, (time) => `${time} (${age(time)} ago)`);
  return Object.entries(lines).flatMap(([label, text]) => (text ? `${`${label}:`.padEnd(13)}${oneLine(text)}` : []));
}

function attachmentRows(find: Find, machine: ResourceOf<typeof Machine>): Promise<Row[]> {
  return Promise.all(
    attachmentsOf(machine).map(async (each) => ({
      Name: each.name,
      Object: slashed(each.ref),
      ...attachmentCells(each, await find(each.kind, each.ref)),
    })),
  );
}

function section(title: string, body: string): string[] {
  return body ? [`${title}:`, body.trimEnd().replace(/^/gm, "  ")] : [];
}

async function describeOne(find: Find, object: Resource, events: Event[]): Promise<string> {
  const { conditions, ...status } = object.status;
  const yaml = async (value: object): Promise<string> => (Object.keys(value).length > 0 ? toYaml(value) : "");
  const table = (rows: Row[]): string => new Table().format(rows);
  const conditionRows = conditions.map(({ type, status, reason, lastTransitionTime, message }) => ({
    Type: type,
    Status: status,
    Reason: reason,
    Age: age(lastTransitionTime),
    Message: message,
  }));
  const attachments = object.kind === Machine.kind ? await attachmentRows(find, object as never) : [];
  const eventRows = events.slice(-EVENTS_SHOWN).map((event) => ({ ...eventRow(event), Object: undefined }));
  return [
    ...facts(object),
    ...section("Spec", await yaml(object.spec)),
    ...section("Status", await yaml(status)),
    ...section("Conditions", table(conditionRows)),
    ...section("Attachments", table(attachments)),
    ...section("Events", table(eventRows) || "none"),
  ].join("\n");
}

export async function describe(words: string[], scope: Scope): Promise<void> {
  const selections = select(words, scope);
  const client = connect();
  let described = 0;
  exitWhenUnread();
  for (const selection of selections) {
    const objects = await fetchSelected(client, selection);
    if (objects.length === 0) continue;
    const find: Find =
      objects.length > MOST_ASKED_SINGLY
        ? findByListing(client, selection.filter.namespace)
        : (kind, ref) => client.find(kind, ref);
    const { items } = await client.events({ fieldSelector: eventsAbout(selection) });
    const eventsOf = new Map(objects.map((object) => [idOf(refOf(object)), [] as Event[]]));
    for (const event of items) eventsOf.get(idOf(event.involvedObject))?.push(event);
    for (const object of objects) {
      const text = await describeOne(find, redact(object), eventsOf.get(idOf(refOf(object))) ?? []);
      print(described++ > 0 ? `\n${text}` : text);
    }
  }
  if (described === 0 && !selections.some(({ names }) => names)) tell(nothingFound(selections));
}
