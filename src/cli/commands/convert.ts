import { chmod, cp, readdir, realpath, stat } from "node:fs/promises";
import path from "node:path";
import { conversionOf } from "../../manifests/convert/conversion.ts";
import { findIn, repositoryAround } from "../../manifests/local-folder.ts";
import { keysOfUser } from "../../manifests/sops/keys.ts";
import { moveDurably, writeDurably } from "../../runtime/durable-file.ts";
import { refusal } from "../manifest-files.ts";
import { Checkout } from "../plan/checkout.ts";
import { counted, print, tell } from "../terminal.ts";

interface ConvertOptions {
  out?: string;
  dryRun?: boolean;
  force?: boolean;
}

const WAYS_OUT = "write a copy with --out, or overwrite with --force";

/** A file is overwritten only if Git can bring it back. */
async function checkSaved(root: string, files: string[], shown: (file: string) => string): Promise<void> {
  if (repositoryAround(root) !== root) throw new Error(`the folder is not in a Git checkout; ${WAYS_OUT}`);
  const unsaved = await new Checkout(root).unsaved();
  const file = files.find((each) =>
    unsaved.some((other) => each === other || (other.endsWith("/") && each.startsWith(other))),
  );
  if (file) throw new Error(`${shown(file)} is not committed as it is; commit it, ${WAYS_OUT}`);
}

async function copyTo(out: string, folder: string): Promise<void> {
  const present = await readdir(out).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error)));
  if (present.length > 0) throw new Error(`${out} is not empty`);
  const filter = (file: string): boolean => path.basename(file) !== ".git";
  await cp(folder, out, { recursive: true, verbatimSymlinks: true, errorOnExist: true, force: false, filter });
}

export async function convert(given: string, { out, dryRun, force }: ConvertOptions): Promise<void> {
  if (!(await stat(given).catch(() => undefined))?.isDirectory()) throw new Error(`${given} is not a folder`);
  const folder = await realpath(given);
  const { tree, shown } = await findIn(given);
  const start = path.relative(tree.root, folder);
  const { changes, left, objects, errors } = await conversionOf({ tree, start, shown, keys: await keysOfUser() });
  if (errors.length > 0) throw refusal(errors);
  if (!dryRun && out !== undefined) await copyTo(out, folder);
  else if (!dryRun && !force && changes.size > 0) await checkSaved(tree.root, [...changes.keys()], shown);
  for (const [file, bytes] of changes) {
    const target = path.join(out ?? given, path.relative(start, file));
    if (!dryRun) {
      const { mode } = await stat(target);
      const staged = `${target}.${crypto.randomUUID()}`;
      await writeDurably(staged, bytes);
      await chmod(staged, mode);
      await moveDurably(staged, target);
    }
    print(target);
  }
  for (const file of left)
    tell(
      `${shown(file)} still names IronCore's groups: it is not read, is encrypted, or has them in comments or among another tool's objects.`,
    );
  const done = `${dryRun ? "Would convert" : "Converted"} ${counted(changes.size, "file")}`;
  tell(changes.size > 0 ? `${done}, which changes none of the ${counted(objects, "object")}.` : "Nothing to convert.");
}
