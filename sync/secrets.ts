// The Secrets that Sources and Alerts name.
import { specOf } from "../src/resources/kind.ts";
import { secretValue } from "../src/resources/kinds/secret.ts";
import { keyOf, type Resource } from "../src/resources/object.ts";
import { Secret } from "../src/resources/registry.ts";
import type { Rows } from "../src/store/view.ts";

interface SecretRef {
  secret: string;
  namespace: string;
}

interface FoundSecret {
  metadata: Resource["metadata"];
  names: string[];
  value(name: string): string | undefined;
}

export function secretKeyOf({ secret: name, namespace }: SecretRef): string {
  return keyOf({ name, namespace });
}

export function findSecret(rows: Rows, ref: SecretRef): FoundSecret | undefined {
  const secret = rows.get(Secret, secretKeyOf(ref));
  if (!secret) return undefined;
  const spec = specOf(Secret, secret);
  return {
    metadata: secret.metadata,
    names: Object.keys({ ...spec.data, ...spec.stringData }),
    value: (name) => secretValue(spec, name),
  };
}
