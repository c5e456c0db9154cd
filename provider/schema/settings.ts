// What is declared for Terraform's sake alone: the provider's settings and a resource's timeouts.
import * as z from "zod";
import { duration, field } from "../../src/resources/field.ts";
import { objectAttribute } from "./attribute.ts";

const settings = z.strictObject({
  server: field(
    z.string().optional(),
    "URL of the server, or of several with commas between. Without it, DROVER_SERVER, or else the server that runs on this host.",
  ),
  token: field(z.string().optional(), "Bearer token. Without it, DROVER_TOKEN, or else that local server's.", {
    sensitive: true,
  }),
  ca: field(z.string().optional(), "Certificate to trust, in PEM. Without it, the file that DROVER_CA names."),
  owner: field(
    z
      .string()
      .regex(/^\w[-\w./]{0,127}$/, "must be at most 128 letters, digits, '-', '_', '.' and '/'")
      .default("terraform"),
    "Names this configuration. Give each configuration that shares a server a name of its own.",
  ),
  adopt: field(
    z.boolean().default(false),
    "Takes over imported objects, and those in the state, from other owners. Set it for one apply.",
  ),
});

export type Settings = z.output<typeof settings>;
export const SETTINGS = objectAttribute("provider", settings);

export const DEFAULT_TIMEOUTS = { create: "20m", read: "1m", update: "20m", delete: "20m" };
export type Operation = keyof typeof DEFAULT_TIMEOUTS;

function timeout(operation: Operation, until: string): z.ZodType {
  return field(duration(1).optional(), `How long to wait ${until}. ${DEFAULT_TIMEOUTS[operation]} unless set.`);
}

export const TIMEOUTS = objectAttribute(
  "timeouts",
  z
    .strictObject({
      create: timeout("create", "for a new object to be ready"),
      read: timeout("read", "for the server to answer a refresh"),
      update: timeout("update", "for a changed object to be ready"),
      delete: timeout("delete", "for the object to be gone"),
    })
    .describe("How long each operation may take, such as 90s or 1h."),
);
