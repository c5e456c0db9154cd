import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

const TIMEOUT_MS = 120_000;

/** The program is checked now, since the day that it is needed is a bad one to find a typing mistake. */
export function fenceCommand(program: string): (host: string) => Promise<void> {
  const file = path.resolve(program);
  try {
    accessSync(file, constants.X_OK);
  } catch (cause) {
    throw new Error(`--fence-command must be the path of a program, without arguments; ${file} is none`, { cause });
  }
  return async (host) => {
    await promisify(execFile)(file, [host], { timeout: TIMEOUT_MS, killSignal: "SIGKILL" });
  };
}
