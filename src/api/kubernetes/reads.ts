// kubectl's reads. Selectors, pages, watches and what a token may see are those of the API's own lists.
import type { FastifyReply, FastifyRequest } from "fastify";
import { ApiError } from "../../resources/api.ts";
import type { Event } from "../../resources/event.ts";
import { restoredLastApplied } from "../../resources/last-applied.ts";
import { API_VERSION, describeOwner, type Resource, type Spec } from "../../resources/object.ts";
import { Events } from "../../resources/records.ts";
import { redact, withValueAt } from "../../resources/sensitive.ts";
import { suspensionNote } from "../../resources/suspension.ts";
import type { Clock } from "../../runtime/clock.ts";
import { isBlind } from "../access.ts";
import { objectIn, sendCollection } from "../object-routes.ts";
import type { Parts } from "../parts.ts";
import { presentListed, presentTo } from "../present.ts";
import { fromNative, LAST_APPLIED_PATH } from "./documents.ts";
import { ageOf, type Cells, formFor, type Look, wantsTable } from "./forms.ts";
import { CORE, paramsOf, type Served, servedAt } from "./resources.ts";

/** kubectl events sends it. A stored event does not have the field, and all are about one version. */
const VERSION_TERM = /^involvedObject\.apiVersion=/;

export function showOne(served: Served, request: FastifyRequest, object: Resource): Spec {
  const written = presentTo(request.caller, object) as Spec;
  const copy = !isBlind(request) && restoredLastApplied(object);
  return fromNative(served, copy ? withValueAt(written, LAST_APPLIED_PATH, copy) : written);
}

function lookOf(served: Served, clock: Clock): Look<Resource> {
  const cells = (object: Resource): Cells => {
    const { name, creationTimestamp, owner } = object.metadata;
    const { Message, ...own } = served.kind.columns(redact(object) as never);
    const suspension = suspensionNote(object);
    return {
      Name: name,
      ...own,
      Age: ageOf(clock, creationTimestamp),
      Owner: owner && describeOwner(owner),
      Message: [suspension && `suspended ${suspension}`, Message].filter(Boolean).join("; "),
    };
  };
  return { ...served, show: (object) => fromNative(served, presentListed(object) as Spec), cells, wide: ["Owner"] };
}

function lookOfEvents(clock: Clock): Look<Event> {
  return {
    apiVersion: CORE,
    name: Events.kind,
    show: (event) => ({
      ...event,
      apiVersion: CORE,
      involvedObject: { apiVersion: API_VERSION, ...event.involvedObject },
      source: { component: "drover" },
      firstTimestamp: event.metadata.creationTimestamp,
      lastTimestamp: event.metadata.creationTimestamp,
      count: 1,
    }),
    cells: ({ metadata, type, reason, involvedObject: { kind, name }, message }) => ({
      "Last seen": ageOf(clock, metadata.creationTimestamp),
      Type: type,
      Reason: reason,
      Object: `${kind.toLowerCase()}/${name}`,
      Message: message,
    }),
  };
}

export function list(request: FastifyRequest, { environment, store }: Parts, reply: FastifyReply): FastifyReply {
  const query = request.query as Spec;
  // Such a client would wait for a bookmark. Refused, it lists and then watches.
  if (query.sendInitialEvents === "true") throw new ApiError("Invalid", "sendInitialEvents is not supported");
  const { apiVersion, plural } = paramsOf(request);
  if (apiVersion === CORE && plural === "events") {
    const terms = String(query.fieldSelector ?? "").split(",");
    query.fieldSelector = terms.filter((term) => !VERSION_TERM.test(term)).join();
    sendCollection(store, Events, request, reply, formFor(request, lookOfEvents(environment.clock)));
  } else {
    const served = servedAt(request, true);
    sendCollection(store, served.kind, request, reply, formFor(request, lookOf(served, environment.clock)));
  }
  return reply;
}

export function get(request: FastifyRequest, { environment, store }: Parts): object {
  const served = servedAt(request);
  const object = objectIn(store, served.kind, request);
  return wantsTable(request)
    ? formFor(request, lookOf(served, environment.clock)).alone(object)
    : showOne(served, request, object);
}
