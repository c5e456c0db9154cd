// Refresh, import and data sources. Nothing here writes.

import { DEFAULT_NAMESPACE, describeOwner, type Resource } from "../src/resources/object.ts";
import { unredactedSpec } from "../src/resources/sensitive.ts";
import { inPriorSpelling } from "./compare.ts";
import { addressOf, declaredValues, manifestOf, reportedValues, titleOf } from "./objects.ts";
import { diagnosticsOf, error, Failure, warning } from "./plugin/diagnostics.ts";
import type { Values } from "./plugin/encoding.ts";
import type { Diagnostic } from "./plugin/messages.ts";
import type { ResourceType } from "./schema/resource-type.ts";
import type { Session } from "./session.ts";
import { withDefaults } from "./values.ts";

export interface Outcome {
  /** Null if there is no such object. */
  state: Values | null;
  /** A destroy has begun and not finished. The object stays in the state until it is gone. */
  destroying?: boolean;
  diagnostics?: Diagnostic[];
}

async function find(session: Session, type: ResourceType, values: Values): Promise<Resource | undefined> {
  try {
    return await session.within("read", values, async (signal) => {
      // Only a refresh has a uid. A data source may follow a write, so it always asks.
      const listed = typeof values.uid === "string" && (await session.readAheadOf(type.kind).take(values.uid, signal));
      return listed || session.read(signal, (client) => client.find(type.kind, addressOf(values)));
    });
  } catch (thrown) {
    throw new Failure(...diagnosticsOf(thrown, `Cannot read ${titleOf(type, values)}`));
  }
}

async function mustFind(session: Session, type: ResourceType, address: Values): Promise<Resource> {
  const object = await find(session, type, address);
  if (object) return object;
  throw new Failure(error(`${titleOf(type, address)} not found`, "The server has no such object."));
}

function refuseIfForeign(session: Session, title: string, { metadata }: Resource, otherwise: string): void {
  const owner = metadata.owner && describeOwner(metadata.owner);
  if (!owner || session.writer.adopt || owner === session.owner) return;
  const detail = `This is ${String(session.owner)}. To take the object over, apply once with adopt = true in the provider block.`;
  throw new Failure(error(`${title} is owned by ${owner}`, `${detail} ${otherwise}`));
}

export async function refresh(
  session: Session,
  type: ResourceType,
  prior: Values,
  destroying: boolean,
): Promise<Outcome> {
  const object = await find(session, type, prior);
  if (!object) return { state: null };
  const title = titleOf(type, prior);
  if (object.metadata.uid !== prior.uid) {
    const detail = "The one in the state is gone. Another has its name, and will be neither changed nor destroyed.";
    return { state: null, diagnostics: [warning(`${title} is a different object now`, detail)] };
  }
  const deleted = object.metadata.deletionTimestamp !== undefined;
  if (deleted && !destroying) return { state: null };
  refuseIfForeign(session, title, object, "To let it go, use state rm.");
  const spec = object.metadata.redacted ? unredactedSpec(object, manifestOf(type, prior)) : object.spec;
  const declared = inPriorSpelling(type.declared, prior, declaredValues(type, { ...object, spec }));
  return { state: { ...prior, ...declared, ...reportedValues(type, object) }, destroying: deleted };
}

export async function importObject(session: Session, type: ResourceType, id: string): Promise<Values> {
  const { namespaced } = type.kind;
  const [name, namespace = DEFAULT_NAMESPACE] = id.split("/").reverse();
  if (!(namespaced ? /^([^/]+\/)?[^/]+$/ : /^[^/]+$/).test(id)) {
    const form = namespaced ? "NAMESPACE/NAME, such as default/web-1" : "its name alone";
    throw new Failure(error("Invalid import id", `The id of a ${type.kind.kind} is ${form}.`));
  }
  const address = withDefaults(type.address, { name: name ?? id, namespace });
  const object = await mustFind(session, type, address);
  refuseIfForeign(session, titleOf(type, address), object, "To only read it, use a data source.");
  return { ...declaredValues(type, object), ...reportedValues(type, object), timeouts: null };
}

export async function readDataSource(session: Session, type: ResourceType, config: Values): Promise<Values> {
  const object = await mustFind(session, type, withDefaults(type.address, config));
  return { ...declaredValues(type, object), ...reportedValues(type, object) };
}
