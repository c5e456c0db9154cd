import type { Client } from "../../client/client.ts";
import type { Event } from "../../resources/event.ts";
import type { ResourceOf } from "../../resources/kind.ts";
import { ephemeralName } from "../../resources/kinds/machine.ts";
import { describeOwner, idOf, type Resource, refOf } from "../../resources/object.ts";
import { Machine, NetworkInterface, Volume } from "../../resources/registry.ts";
import { redact } from "../../resources/sensitive.ts";
import { connect } from "../connect.ts";
import { slashed, toYaml } from "../formats.ts";
import { standingOf } from "../goals.ts";
import { fetchSelected, nothingFound, type Scope, select } from "../selection.ts";
import { age, type Row, Table } from "../table.ts";
import { exitWhenUnread, oneLine, print, tell } from "../terminal.ts";
import { eventRow } from "./events.ts";

const EVENTS_SHOWN = 20;

function facts({ kind, metadata, status }: Resource): string[] {
  const file = (metadata.owner as { file?: string } | undefined)?.file;
  const pairs = (map: Record<string, string> = {}): string =>
    Object.entries(map)
      .map((pair) => pair.join("="))
      .join(", ");
  const when = (time?: string): string | undefined => time && `${time} (${age(time)} ago)`;
  const lines = {
    Name: metadata.name,
    Namespace: metadata.namespace,
    Kind: (status as { driver?: string }).driver === "simulated" ? `${kind} (simulated: it runs nothing)` : kind,
    Owner: metadata.owner ? describeOwner(metadata.owner) + (file ? `, in ${file}` : "") : "none",
    Labels: pairs(metadata.labels),
    Annotations: pairs(metadata.annotations),
    UID: metadata.uid,
    Created: when(metadata.creationTimestamp),
    Deleted: when(metadata.deletionTimestamp),
    Hidden: metadata.redacted && `${metadata.redacted.join(", ")} (sensitive)`,
  };
  return Object.entries(lines).flatMap(([label, text]) => (text ? `${`${label}:`.padEnd(13)}${oneLine(text)}` : []));
}

async function attachmentRows(client: Client, { metadata, spec }: ResourceOf<typeof Machine>): Promise<Row[]> {
  const attachments = [
    ...(spec.volumes ?? []).map(({ name, volume }) => ({ kind: Volume, name, standalone: volume })),
    ...(spec.networkInterfaces ?? []).map(({ name, networkInterface }) => ({
      kind: NetworkInterface,
      name,
      standalone: networkInterface,
    })),
  ];
  return Promise.all(
    attachments.map(async ({ kind, name, standalone }) => {
      const ref = {
        kind: kind.kind,
        namespace: metadata.namespace,
        name: standalone ?? ephemeralName(metadata.name, name),
      };
      const object = await client.find(kind, ref);
      const cells = object && kind.columns(object as never);
      return {
        Name: name,
        Object: slashed(ref),
        Lifetime: standalone ? "standalone" : "ephemeral",
        Size: cells?.Size,
        Network: cells?.Network,
        IP: cells?.IP,
        Status: standingOf(object),
      };
    }),
  );
}

function section(title: string, body: string): string[] {
  return body ? [`${title}:`, body.trimEnd().replace(/^/gm, "  ")] : [];
}

async function describeOne(client: Client, object: Resource, events: Event[]): Promise<string> {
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
  const attachments = object.kind === Machine.kind ? await attachmentRows(client, object as never) : [];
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
    const { kind, names } = selection;
    const objects = await fetchSelected(client, selection);
    if (objects.length === 0) continue;
    const byName = names?.length === 1 ? `,involvedObject.name=${names[0]?.name}` : "";
    const { items } = await client.events({ fieldSelector: `involvedObject.kind=${kind.kind}${byName}` });
    const eventsOf = new Map(objects.map((object) => [idOf(refOf(object)), [] as Event[]]));
    for (const event of items) eventsOf.get(idOf(event.involvedObject))?.push(event);
    for (const object of objects) {
      const text = await describeOne(client, redact(object), eventsOf.get(idOf(refOf(object))) ?? []);
      print(described++ > 0 ? `\n${text}` : text);
    }
  }
  if (described === 0 && !selections.some(({ names }) => names)) tell(nothingFound(selections));
}
