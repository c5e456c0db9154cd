// Stored rows as the API shows them.
import { toWritten } from "../resources/manifest.ts";
import type { Resource } from "../resources/object.ts";
import { Events, type Row } from "../resources/records.ts";
import { redact } from "../resources/sensitive.ts";
import type { Caller } from "../resources/token.ts";

function withoutInternal({ apiVersion, kind, metadata, spec, status }: Resource): Resource {
  return { apiVersion, kind, metadata, spec, status };
}

/** With its sensitive values, for whoever asks for this one object. */
export function presentWhole(object: Resource): object {
  return toWritten(withoutInternal(object));
}

export function presentListed(row: Row): object {
  return row.kind === Events.kind ? row : toWritten(redact(withoutInternal(row as Resource)));
}

/** Only an admin sees sensitive values. */
export function presentTo(caller: Caller | undefined, object: Resource): object {
  return caller?.role === "admin" ? presentWhole(object) : presentListed(object);
}
