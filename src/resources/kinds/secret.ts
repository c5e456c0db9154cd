import * as z from "zod";
import { field } from "../field.ts";
import { defineKind, type SpecOf } from "../kind.ts";

const key = z
  .string()
  .max(253)
  .regex(/^[-\w.]+$/, "must be letters, digits, '-', '_' and '.'");

export const Secret = defineKind({
  kind: "Secret",
  plural: "secrets",
  shortNames: [],
  namespaced: true,
  description: "Values that must not show up in lists, plans or logs.",
  inlineSpec: true,
  spec: z.strictObject({
    data: field(
      z.record(key, z.base64("must be base64; plain text goes under stringData")).default({}),
      "Values in base64.",
      {
        sensitive: true,
      },
    ),
    stringData: field(z.record(key, z.string()).default({}), "Values as text. They win over data.", {
      sensitive: true,
    }),
  }),
  status: z.object({ keys: field(z.array(z.string()).optional(), "Names of the values.") }),
  columns: ({ status }) => ({ Keys: status.keys?.join(",") }),
});

export function secretValue({ data, stringData }: SpecOf<typeof Secret>, name: string): string | undefined {
  if (Object.hasOwn(stringData, name)) return stringData[name];
  return Object.hasOwn(data, name) ? Buffer.from(data[name] ?? "", "base64").toString() : undefined;
}
