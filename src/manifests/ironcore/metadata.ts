// What IronCore's kinds have in common.
import { LAST_APPLIED } from "../../resources/last-applied.ts";
import { isFields } from "../yaml/scalars.ts";
import { fields, ifGiven, type Rule, refused, serverWritten, to, within } from "./rules.ts";

const annotations: Rule = ({ value, from, into }, out) => {
  if (!isFields(value)) return to("annotations")({ value, from, into }, out);
  const { [LAST_APPLIED]: _copy, ...kept } = value;
  const earlier = (out.document.metadata as { annotations?: object }).annotations;
  out.set([...into, "annotations"], { ...earlier, ...kept }, from);
};

const SERVER_FIELDS = Object.fromEntries(
  ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink", "finalizers"].map(
    (name) => [name, serverWritten],
  ),
);

export function metadata(isNamespaced: boolean): Rule {
  return within(
    "metadata",
    fields({
      ...SERVER_FIELDS,
      name: to("name"),
      // kustomize gives every kind that it does not know a namespace, and an API server drops it again.
      namespace: isNamespaced ? to("namespace") : serverWritten,
      labels: to("labels"),
      annotations,
      generateName: refused("an object in Git needs a name"),
      deletionTimestamp: refused("the object was exported while it was being deleted; leave it out"),
      ownerReferences: refused("leave out what a Machine makes for itself, or remove this field"),
    }),
  );
}

/** Of a template in a machine. Its labels stand beside `ephemeral`. */
export const templateMetadata: Rule = fields({
  creationTimestamp: serverWritten,
  labels: ({ value, from, into }, out) => out.set([...into.slice(0, -1), "labels"], value, from),
  name: refused("the object is named MACHINE-NAME"),
  annotations: refused("an ephemeral object takes only labels"),
});

/** It names the object at a provider that drover takes the place of, so it is kept and has no effect. */
export const providerId: Rule = ifGiven(({ value, from }, out) =>
  out.set(["metadata", "annotations", "drover/provider-id"], value, from),
);

export const claim: Rule = refused("drover records who uses an object in its status; remove this field");
