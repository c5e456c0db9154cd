// Objects as kubectl reads and writes them under each resource, to and from drover's own written form.
import { errorFor } from "../../apply/refusals.ts";
import { asWritten, translate } from "../../manifests/ironcore/translate.ts";
import { ApiError } from "../../resources/api.ts";
import { formatLastApplied, LAST_APPLIED, parseLastApplied } from "../../resources/last-applied.ts";
import { isMapping, specPath } from "../../resources/manifest.ts";
import { API_VERSION, type Spec } from "../../resources/object.ts";
import { fieldsWhere } from "../../resources/schema.ts";
import { valueAt, withValueAt } from "../../resources/sensitive.ts";
import { invalid, readObject } from "../requests.ts";
import { CORE, type Served } from "./resources.ts";

export const LAST_APPLIED_PATH = ["metadata", "annotations", LAST_APPLIED];

const switchesOf = fieldsWhere((schema) => schema.enum?.includes("On"));

export function lastAppliedIn(document: Spec): Spec | undefined {
  return parseLastApplied(valueAt(document, LAST_APPLIED_PATH));
}

export function withLastApplied(document: Spec, copy: Spec | undefined): Spec {
  return copy ? withValueAt(document, LAST_APPLIED_PATH, formatLastApplied(copy)) : document;
}

/** Kubernetes keeps all of a Secret's values in base64. What is malformed is left for validation to find. */
export function respelt({ apiVersion }: Served, document: Spec): Spec {
  const { stringData, ...rest } = document;
  const { data = {} } = rest;
  if (apiVersion !== CORE || !isMapping(stringData) || !isMapping(data)) return document;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    typeof text === "string" ? Buffer.from(text).toString("base64") : text,
  ]);
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}

/** kubectl reads YAML 1.1, in which an unquoted On is true. */
function withSwitches({ kind }: Served, document: Spec): Spec {
  return switchesOf(kind).reduce((changed, field) => {
    const path = [...specPath(kind), ...field.path];
    const value = valueAt(changed, path);
    return typeof value === "boolean" ? withValueAt(changed, path, value ? "On" : "Off") : changed;
  }, document);
}

/** `written` is an object as drover's own API shows it. */
export function fromNative(served: Served, written: Spec): Spec {
  const { apiVersion, name: kind, isOneWay } = served;
  if (apiVersion === API_VERSION) return written;
  if (!isOneWay) return { ...respelt(served, written), apiVersion, type: "Opaque" };
  // Under another name, so that kubectl finds all of a manifest's spec missing and sends it whole.
  const { spec: nativeSpec, ...rest } = written;
  return { ...rest, apiVersion, kind, nativeSpec };
}

function translated(served: Served, document: Spec): Spec {
  // The dialect is that of files, which have no use for these.
  const { uid, resourceVersion, redacted, owner: _, ...metadata } = document.metadata as Spec;
  const translation = translate({ ...document, metadata });
  const native = withSwitches(served, respelt(served, translation.document));
  const problems = translation.problems.length
    ? translation.problems
    : readObject(native).problems?.map((problem) => asWritten(translation, problem));
  if (problems) throw errorFor(invalid(document, problems));
  return { ...native, metadata: { ...(native.metadata as Spec), uid, resourceVersion, redacted } };
}

/** The copy of what was last applied becomes native too, so that any resource's apply can build on any other's. */
export function toNative(served: Served, document: unknown): Spec {
  if (!isMapping(document) || !isMapping(document.metadata))
    throw new ApiError("BadRequest", "the body must be a JSON object with metadata");
  if (served.apiVersion === API_VERSION) return withSwitches(served, document);
  const copy = lastAppliedIn(document);
  const nativeCopy = copy?.apiVersion === served.apiVersion ? respelt(served, translate(copy).document) : copy;
  return withLastApplied(translated(served, document), nativeCopy);
}
