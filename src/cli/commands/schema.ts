import { writeFileSync } from "node:fs";
import path from "node:path";
import { manifestSchema } from "../../resources/document-schema.ts";
import { print, tell } from "../terminal.ts";

/** Were it named .json, a Source and kubectl would both take it for a manifest. */
export const SCHEMA_FILE = "drover.jsonschema";

function schemaText(): string {
  return JSON.stringify(manifestSchema(), undefined, 1);
}

export function writeSchema(folder: string): void {
  writeFileSync(path.join(folder, SCHEMA_FILE), `${schemaText()}\n`);
}

export function schema(folder: string | undefined): void {
  if (folder === undefined) return void print(schemaText());
  writeSchema(folder);
  tell(`Wrote ${path.join(folder, SCHEMA_FILE)}. Start each document beside it with:`);
  tell(`# yaml-language-server: $schema=./${SCHEMA_FILE}`);
}
