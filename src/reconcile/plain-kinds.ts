// Kinds that are usable as soon as they are declared. Their status follows from their spec alone.
import { withReady, withStatus, yes } from "../resources/conditions.ts";
import { type Kind, type ResourceOf, type SpecOf, specOf } from "../resources/kind.ts";
import type { Resource } from "../resources/object.ts";
import { readPublicKey } from "../resources/public-key.ts";
import { KeyPair, MachineClass, Secret, VolumeClass } from "../resources/registry.ts";
import { type Controller, isDeleting, ownKeyIfRedeclared, watch } from "./controller.ts";

function plainController<K extends Kind>(
  kind: K,
  statusOf?: (spec: SpecOf<K>) => Partial<ResourceOf<K>["status"]>,
): Controller {
  return {
    name: kind.plural,
    watches: [watch(kind as Kind, ownKeyIfRedeclared)],
    reconcile(draft, key, { clock }) {
      const object: Resource | undefined = draft.get(kind as Kind, key);
      if (!object || isDeleting(object)) return;
      draft.put(withReady(withStatus(object, statusOf?.(specOf(kind, object)) ?? {}), yes("Declared"), clock));
    },
  };
}

export const plainControllers: Controller[] = [
  plainController(MachineClass),
  plainController(VolumeClass),
  plainController(Secret, ({ data, stringData }) => ({ keys: Object.keys({ ...data, ...stringData }).sort() })),
  plainController(KeyPair, ({ publicKey }) => {
    const key = readPublicKey(publicKey);
    return { type: key?.type, fingerprint: key?.fingerprint("sha256").toString() };
  }),
];
