import { toWritten } from "../resources/manifest.ts";
import type { Manifest, ObjectRef } from "../resources/object.ts";
import { refOf } from "../resources/object.ts";
import { toYaml } from "../runtime/yaml.ts";
import { print } from "./terminal.ts";

export type DataFormat = "json" | "yaml";
export type Format = DataFormat | "name";

/** Both formats leave these bare, and only within double quotes, where an escape means the same. */
const UNESCAPED_CONTROLS = /[\u007f-\u009f]/g;

export async function printData(value: unknown, format: DataFormat): Promise<void> {
  const text = format === "json" ? `${JSON.stringify(value, undefined, 2)}\n` : await toYaml(value);
  process.stdout.write(text.replace(UNESCAPED_CONTROLS, (control) => `\\u00${control.charCodeAt(0).toString(16)}`));
}

/** One of a stream of values, as jq and YAML parsers read them. */
export async function printStreamed(value: unknown, format: DataFormat): Promise<void> {
  if (format === "yaml") print("---");
  await printData(value, format);
}

/** `machine/web-1`, which commands accept back. */
export function slashed({ kind, name }: ObjectRef): string {
  return `${kind.toLowerCase()}/${name}`;
}

export async function printObjects(objects: Manifest<object>[], format: Format): Promise<void> {
  if (format !== "name") await printData({ items: objects.map(toWritten) }, format);
  else if (objects.length > 0) print(objects.map((object) => slashed(refOf(object))).join("\n"));
}
