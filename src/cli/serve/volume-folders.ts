import { statSync } from "node:fs";
import path from "node:path";
import { shortName } from "../../resources/field.ts";

/** Reads each `NAME=DIR` of --volume-folder. A missing folder is not made, since it may be a disk that is not mounted. */
export function volumeFoldersFrom(given: string[] = []): Map<string, string> {
  const folders = new Map<string, string>();
  for (const each of given) {
    const [, name = "", folder = ""] = /^([^=]*)=(.+)$/.exec(each) ?? [];
    if (!shortName.safeParse(name).success) throw new Error("--volume-folder takes NAME=DIR, such as fast=/mnt/nvme");
    if (folders.has(name)) throw new Error(`--volume-folder names ${name} twice`);
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`--volume-folder ${name}: ${folder} is not a folder`);
    folders.set(name, path.resolve(folder));
  }
  return folders;
}
