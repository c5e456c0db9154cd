import { findConnection } from "../../client/connection.ts";
import { Transport } from "../../client/transport.ts";
import { ROTATION_PATH, type Rotation } from "../../resources/operations.ts";
import { counted, print, tell } from "../terminal.ts";

export async function rotateKey(): Promise<void> {
  const transport = new Transport(findConnection());
  const { key, rows, isInFile } = await transport.json<Rotation>({ method: "POST", path: ROTATION_PATH });
  print(`key ${key} is in force; ${counted(rows, "row")} encrypted again`);
  tell(isInFile ? "Keep a copy of the new store.key." : "Now take the old key out of DROVER_KEY on each server.");
  tell("Earlier backups need the old key, so take a new one.");
}
