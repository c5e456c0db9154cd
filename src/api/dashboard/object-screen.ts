// One object's page: what `drover describe` prints, and what belongs to the object.
import { declarationOf } from "../../../sync/drift/origin.ts";
import { attachmentCells, attachmentsOf, factsOf } from "../../resources/describe.ts";
import type { Kind } from "../../resources/kind.ts";
import { idOf, keyOf, type ObjectRef, type Resource, refOf } from "../../resources/object.ts";
import { Machine, MachinePool, MachineSet, Source } from "../../resources/registry.ts";
import type { Description, ObjectScreen, SourceStatus } from "../../resources/screens.ts";
import { redact } from "../../resources/sensitive.ts";
import { toYaml } from "../../runtime/yaml.ts";
import { maySee } from "../reach.ts";
import type { MachineObject } from "./census.ts";
import { inFull, listed } from "./listed.ts";
import { search } from "./search.ts";
import { commitsSeen, driftSeen, eventsSeen, pageOf, presentDrift, type Sight } from "./sight.ts";

const MOST_SHOWN = 20;

function ownerOf({ metadata: { owner, namespace } }: Resource): ObjectRef | undefined {
  if (owner?.type === "source") return { kind: Source.kind, name: owner.name };
  return owner?.type === "parent" ? { kind: owner.kind, name: owner.name, namespace } : undefined;
}

async function describe(sight: Sight, kind: Kind, object: Resource): Promise<Description> {
  const { durable, glance } = sight.store;
  const [ref, redacted] = [refOf(object), redact(object)];
  const { conditions, ...status } = object.status;
  const attachments = kind === Machine ? attachmentsOf(object as MachineObject) : [];
  const members =
    kind === MachinePool || kind === MachineSet ? await search(sight, Machine, { of: idOf(ref) }) : undefined;
  const commits = kind === Source && commitsSeen(sight).filter(({ source }) => source === ref.name);
  return {
    ...listed(object),
    uid: object.metadata.uid,
    facts: factsOf(redacted, (time) => time),
    owner: ownerOf(object),
    declared: declarationOf(glance, ref, object.metadata.owner),
    conditions,
    spec: await toYaml(redacted.spec),
    status: kind !== Source && Object.keys(status).length > 0 ? await toYaml(status) : undefined,
    attachments: attachments.map((attachment) => ({
      ref: attachment.ref,
      cells: inFull(attachmentCells(attachment, durable.get(attachment.kind, keyOf(attachment.ref)))),
    })),
    machines: members && pageOf(members.found, listed, 1, MOST_SHOWN),
    source: commits ? { status: object.status as SourceStatus, commits: commits.slice(0, MOST_SHOWN) } : undefined,
  };
}

/** An object that is gone still has its events, and its drift if it was deleted by force. */
export async function objectScreen(sight: Sight, kind: Kind, ref: ObjectRef): Promise<ObjectScreen> {
  const stored = sight.store.durable.get(kind, keyOf(ref));
  const isAbout = (other: ObjectRef): boolean =>
    other.name === ref.name && other.kind === ref.kind && other.namespace === ref.namespace;
  return {
    view: "object",
    ref,
    object: stored && maySee(sight.caller, stored) ? await describe(sight, kind, stored) : undefined,
    drift: driftSeen(sight).flatMap((drift) => (isAbout(drift.object) ? presentDrift(sight, drift) : [])),
    events: eventsSeen(sight)
      .filter(({ involvedObject }) => isAbout(involvedObject))
      .slice(0, MOST_SHOWN),
  };
}
