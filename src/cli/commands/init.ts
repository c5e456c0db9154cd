import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { suggestion } from "../../resources/suggest.ts";
import { packageFile } from "../../runtime/package-file.ts";
import { print, shellWord } from "../terminal.ts";
import { SCHEMA_FILE, writeSchema } from "./schema.ts";

const DEFAULT_TEMPLATE = "qemu";

/** A template's own account of what to do next. It is printed, not copied. */
const NEXT_STEPS_FILE = "next-steps.txt";

function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file !== NEXT_STEPS_FILE && lstatSync(path.join(folder, file)).isFile())
    .sort();
}

/** npm leaves files named .gitignore out of a package, so templates ship theirs without the dot. */
function writtenName(file: string): string {
  return path.basename(file) === "gitignore" ? path.join(path.dirname(file), ".gitignore") : file;
}

export function init(first: string | undefined, second: string | undefined): void {
  const templates = readdirSync(packageFile("templates"));
  const choices = `the templates are ${templates.join(", ")}`;
  const [template = DEFAULT_TEMPLATE, folder] = second === undefined ? [undefined, first] : [first, second];
  if (!folder) throw new Error(`name a folder, as in drover init ${DEFAULT_TEMPLATE} fleet; ${choices}`);
  if (second === undefined && templates.includes(folder)) {
    throw new Error(`${folder} is a template; name a folder too, as in drover init ${folder} fleet`);
  }
  if (!templates.includes(template)) {
    throw new Error(`unknown template "${template}"${suggestion(template, templates) || `; ${choices}`}`);
  }
  const source = packageFile(path.join("templates", template));
  const files = filesIn(source);
  const taken = files.map(writtenName).filter((file) => existsSync(path.join(folder, file)));
  if (taken.length > 0) throw new Error(`${folder} already has ${taken.join(", ")}; nothing was written`);
  for (const file of files) {
    const target = path.join(folder, writtenName(file));
    mkdirSync(path.dirname(target), { recursive: true });
    copyFileSync(path.join(source, file), target, constants.COPYFILE_EXCL);
  }
  const usesSchema = files.some((file) => readFileSync(path.join(source, file), "utf8").includes(SCHEMA_FILE));
  if (usesSchema) writeSchema(folder);
  const written = [...files.map(writtenName), ...(usesSchema ? [SCHEMA_FILE] : [])];
  const stepsFile = path.join(source, NEXT_STEPS_FILE);
  const steps = existsSync(stepsFile) ? readFileSync(stepsFile, "utf8").trimEnd() : "# then follow README.md";
  print(`Wrote the ${template} template to ${folder}: ${written.join(", ")}\n\nNext:`);
  print(`cd ${shellWord(folder)}\n${steps}`.replace(/^(?=.)/gm, "  "));
}
