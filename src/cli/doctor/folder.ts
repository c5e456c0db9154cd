// The data folder, or the place where it would be made.
import fs from "node:fs/promises";
import path from "node:path";
import prettyBytes from "pretty-bytes";
import { diskReserveOf } from "../../agent/health.ts";
import { TOKEN_FILE } from "../../client/connection.ts";
import { diskSpaceAt } from "../../drivers/qemu/disk-space.ts";
import { unlessMissing } from "../../drivers/qemu/files.ts";
import { KEY_FILE, TLS_KEY_FILE } from "../serve/data-folder.ts";
import { shellWord } from "../terminal.ts";
import type { Check } from "./check.ts";

const { R_OK, W_OK, X_OK } = fs.constants;
const SECRET_FILES = [KEY_FILE, TOKEN_FILE, TLS_KEY_FILE];

async function checkWritable(folder: string): Promise<void> {
  if (!(await unlessMissing(fs.stat(folder)))) return checkWritable(path.dirname(folder));
  await fs.access(folder, W_OK | X_OK);
}

async function lookAtFolder(folder: string): Promise<string> {
  const names = await unlessMissing(fs.readdir(folder));
  await checkWritable(folder);
  if (!names) return `${folder} can be made`;
  // One start with sudo leaves files that the usual user cannot open. A volume's own top folder has lost+found.
  for (const name of names.filter((each) => each !== "lost+found")) {
    await unlessMissing(fs.access(path.join(folder, name), SECRET_FILES.includes(name) ? R_OK : R_OK | W_OK));
  }
  return `${folder} can be written`;
}

async function lookAtSecrets(folder: string): Promise<string> {
  const modes = await Promise.all(SECRET_FILES.map((name) => unlessMissing(fs.stat(path.join(folder, name)))));
  const open = SECRET_FILES.filter((_, index) => (modes[index]?.mode ?? 0) & 0o077);
  if (open.length > 0) throw new Error(`not for their owner alone: ${open.join(", ")}`);
  return "no key or token in the data folder is open to other users";
}

async function lookAtDisk(folder: string): Promise<string> {
  const { totalBytes, freeBytes } = await diskSpaceAt(folder);
  const reserveBytes = diskReserveOf(totalBytes);
  const [free, reserve] = [freeBytes, reserveBytes].map((bytes) => prettyBytes(bytes, { binary: true }));
  if (freeBytes < reserveBytes) throw new Error(`${free} is free, and below ${reserve} a host takes no machines`);
  return `${free} is free`;
}

export function folderChecks(folder: string, runsGuests: boolean): Check[] {
  const quoted = shellWord(folder);
  const afterFolder = (remedy: string) => (error: NodeJS.ErrnoException) =>
    error.code ? "mend the data folder first" : remedy;
  return [
    {
      name: "data",
      isRequired: true,
      neededFor: "a server or an agent",
      look: () => lookAtFolder(folder),
      remedy: ({ code }) =>
        code === "EACCES"
          ? `run as the folder's owner, choose another with --data, or: sudo mkdir -p ${quoted} && sudo chown -R "$USER" ${quoted}`
          : "choose a folder that can be written with --data",
    },
    {
      name: "secrets",
      isRequired: false,
      neededFor: "keeping other users of this host out",
      look: () => lookAtSecrets(folder),
      remedy: afterFolder(`run chmod 600 on them in ${quoted}`),
    },
    {
      name: "disk",
      isRequired: runsGuests,
      neededFor: "guests' disks",
      look: () => lookAtDisk(folder),
      remedy: afterFolder("make room, as drover purge does, or choose a larger file system with --data"),
    },
  ];
}
