// The vocabulary that kinds are declared in. Whatever is said of a field here reaches its JSON Schema.
import ipaddr from "ipaddr.js";
import ms from "ms";
import * as z from "zod";
import { formatBytes, parseBytes, parseCores } from "./quantity.ts";

export interface FieldTraits {
  /** What changing the field does to the thing described. Without it, the change is made in place. */
  change?: "restart" | "immutable";
  /** Encrypted in the store and left out of lists, plans, diffs, events and logs. */
  sensitive?: true;
  /** The value is the name of an object of this kind. */
  refers?: string;
  /** The items of this list are told apart by this field, not by position. */
  listKey?: string;
}

export function field<T extends z.ZodType>(type: T, description: string, traits: FieldTraits = {}): T {
  const extensions = Object.entries(traits).map(([trait, value]) => [`x-${trait}`, value]);
  return type.meta({ ...type.meta(), description, ...Object.fromEntries(extensions) });
}

export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, "must be lower-case letters, digits, '-' and '.', such as web-1");

export const shortName = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and '-', such as data-1");

export const labelKey = z
  .string()
  .max(317)
  .regex(
    /^([a-z0-9]([-a-z0-9.]*[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/,
    "must be letters, digits, '-', '_' and '.', with an optional prefix such as example.com/",
  );

export const labelValue = z
  .string()
  .max(63)
  .regex(/^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/, "must be letters, digits, '-', '_' and '.'");

export const labels = z.record(labelKey, labelValue);

export function reference(kind: string, description: string, traits: FieldTraits = {}): z.ZodString {
  return field(objectName, description, { ...traits, refers: kind });
}

/** One of a few words, in any letter case. */
export function word<const Words extends readonly [string, ...string[]]>(
  ...words: Words
): z.ZodType<Words[number], string> {
  const spelling = new Map(words.map((each) => [each.toLowerCase(), each]));
  const respell = (written: string): string =>
    (typeof written === "string" && spelling.get(written.toLowerCase())) || written;
  return z.preprocess(respell, z.enum(words));
}

/** Written as text or a number; read as a number. */
type Measure = z.ZodType<number, string | number>;

function measure(
  unit: string,
  parse: (written: string | number) => number | undefined,
  least: number,
  hint: string,
): Measure {
  return z
    .union([z.string(), z.number()], { error: (issue) => (issue.input === undefined ? "is required" : hint) })
    .transform((written, context) => {
      const amount = parse(written);
      if (amount !== undefined && amount >= least) return amount;
      context.issues.push({ code: "custom", message: hint, input: written });
      return z.NEVER;
    })
    .meta({ "x-quantity": unit });
}

export function bytes(least: number): Measure {
  const floor = least > 0 ? `, and at least ${formatBytes(least)}` : "";
  return measure("bytes", parseBytes, least, `must be a size with a unit, such as 512Mi or 4Gi${floor}`);
}

export function cores(least: number): Measure {
  return measure("cores", parseCores, least, "must be a number of cores, such as 2 or 500m");
}

/** Milliseconds, or undefined if the text is no duration. A bare number is refused, since its unit is a guess. */
export function parseDuration(written: string | number): number | undefined {
  return /^\d.*[a-z]$/i.test(String(written)) ? ms(String(written) as ms.StringValue) : undefined;
}

const LONGEST_TIMER_MS = ms("24d");

export function duration(leastMs: number): Measure {
  const parse = (written: string | number): number | undefined => {
    const durationMs = parseDuration(written);
    return durationMs !== undefined && durationMs <= LONGEST_TIMER_MS ? durationMs : undefined;
  };
  return measure("duration", parse, leastMs, `must be a duration from ${ms(leastMs)} to 24d, such as 30s or 5m`);
}

export const ipAddress = z
  .string()
  .refine((text) => ipaddr.IPv4.isValidFourPartDecimal(text), "must be an IPv4 address, such as 10.1.0.5");

export const macAddress = z
  .string()
  .regex(/^[0-9a-f][02468ace](:[0-9a-f]{2}){5}$/i, "must be a unicast MAC address, such as 52:54:00:12:34:56")
  .toLowerCase();

export const secretKey = z.strictObject({
  secret: reference("Secret", "Name of the Secret."),
  key: field(z.string().min(1), "Key within the Secret."),
});

/** A list whose items each have a `name` of their own, and share no value of the other field named. */
export function namedList<Item extends z.ZodType<{ name: string }>>(
  item: Item,
  most: number,
  alsoUnique: keyof z.output<Item>,
): z.ZodDefault<z.ZodArray<Item>> {
  return z
    .array(item)
    .max(most)
    .superRefine((items, context) => {
      for (const key of items.length <= most ? (["name", alsoUnique] as const) : []) {
        items.forEach((each, index) => {
          if (each[key] === undefined || items.findIndex((other) => other[key] === each[key]) === index) return;
          context.addIssue({ code: "custom", path: [index, key], message: "is already used in this list" });
        });
      }
    })
    .default([]);
}

/** A refinement: exactly one of the named fields is set. */
export function exactlyOne(...names: string[]): [(value: Record<string, unknown>) => boolean, string] {
  return [
    (value) => names.filter((name) => value[name] !== undefined).length === 1,
    `needs exactly one of ${names.join(" and ")}`,
  ];
}
