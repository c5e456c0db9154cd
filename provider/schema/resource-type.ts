// The attributes of a kind's resource and data source.
import * as z from "zod";
import { field, labels, objectName, shortName } from "../../src/resources/field.ts";
import type { Kind } from "../../src/resources/kind.ts";
import { DEFAULT_NAMESPACE } from "../../src/resources/object.ts";
import { perKind, specSchemaOf, statusSchemaOf } from "../../src/resources/schema.ts";
import { terraformType } from "../../src/resources/terraform-names.ts";
import { type Attribute, type ObjectAttribute, objectAttribute } from "./attribute.ts";
import { TIMEOUTS } from "./settings.ts";

export interface ResourceType {
  kind: Kind;
  /** The name, and the namespace if the kind has one. */
  address: ObjectAttribute;
  spec: ObjectAttribute;
  /** What users write: the address, labels, annotations and the spec's fields, side by side. */
  declared: ObjectAttribute;
  /** What drover tells: the id, uid, owner and status. */
  reported: ObjectAttribute;
  /** All that a resource's state holds. */
  state: ObjectAttribute;
}

const META_ARGUMENTS = ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

const [name, namespace, ...marks] = objectAttribute(
  "metadata",
  z.object({
    name: field(objectName, "Name of the object.", { change: "immutable" }),
    namespace: field(shortName.default(DEFAULT_NAMESPACE), "Namespace of the object.", { change: "immutable" }),
    labels: field(labels.default({}), "Labels, for selectors to match."),
    annotations: field(z.record(z.string(), z.string()).default({}), "Notes for people and other tools."),
  }),
).attributes as [Attribute, Attribute, ...Attribute[]];

const identity = objectAttribute(
  "metadata",
  z.object({
    id: field(z.string(), "What import takes: NAMESPACE/NAME, or NAME for a kind without a namespace."),
    uid: field(z.string(), "Tells this object from any other that had or will have its name."),
    owner: field(z.string(), "Who may change the object."),
  }),
);

// Their times are left out, since they would make each refresh rewrite the state.
const condition = z.object({
  type: field(z.string(), "What the condition is about. Every object has Ready."),
  status: field(z.string(), "True, False or Unknown."),
  reason: field(z.string(), "Why, in a word."),
  message: field(z.string(), "Why, for people."),
});
const commonStatus = objectAttribute(
  "status",
  z
    .object({ conditions: field(z.array(condition), "Whether the object is usable, and if not, why.") })
    .describe("What drover observed at the last refresh."),
);

export const resourceTypeOf = perKind((kind): ResourceType => {
  const spec = objectAttribute("spec", kind.spec, specSchemaOf(kind));
  const group = (...attributes: Attribute[]): ObjectAttribute => ({ ...spec, attributes });
  const ownStatus = objectAttribute("status", kind.status, statusSchemaOf(kind));
  const status = { ...commonStatus, attributes: [...ownStatus.attributes, ...commonStatus.attributes] };
  const address = kind.namespaced ? group(name, namespace) : group(name);
  const declared = group(...address.attributes, ...marks, ...spec.attributes);
  const reported = group(...identity.attributes, status);
  const state = group(...declared.attributes, ...reported.attributes, TIMEOUTS);
  const names = [...META_ARGUMENTS, ...state.attributes.map((attribute) => attribute.name)];
  const clash = names.find((each, index) => names.indexOf(each) !== index);
  if (clash) throw new Error(`${terraformType(kind)} cannot have a field named ${clash}: the name is taken`);
  return { kind, address, spec, declared, reported, state };
});
