// The names, arguments and flags of doctor, backup and key.

import { type Command, Option } from "commander";
import { output } from "./options.ts";

export interface StoreOptions {
  data?: string;
  database?: string;
}

export interface RestoreOptions extends StoreOptions {
  keyFile?: string;
  replace?: boolean;
}

export function registerOperationCommands(program: Command): void {
  program.commandsGroup("Upkeep:");
  program
    .command("doctor")
    .description("check this host, and say how to mend what is missing; changes nothing")
    .option("--data <dir>", "the data folder of the server or agent (default: ~/.local/share/drover)")
    .addOption(
      new Option("--driver <driver>", "what its pools will use").choices(["qemu", "simulated"]).default("qemu"),
    )
    .addOption(output("json", "yaml"))
    .action(async (options) => (await import("../doctor/doctor.ts")).doctor(options));
  program
    .command("backup")
    .description("save the store of the running server in a file, with its secrets still encrypted")
    .argument("<file>")
    .option("--data <dir>", "in place of a running server, the store in this data folder")
    .addOption(
      new Option("--database <url>", "in place of a running server, this PostgreSQL database").conflicts("data"),
    )
    .action(async (file, options) => (await import("../backup/take.ts")).takeBackup(file, options))
    .command("restore")
    .description("make a store from a backup, in the data folder of --data or the empty database of --database")
    .argument("<file>")
    .option("--key-file <file>", "the backup's key, if it is in neither DROVER_KEY nor the data folder")
    .option("--replace", "if the data folder has a store, move that aside")
    .configureHelp({ showGlobalOptions: true })
    .action(async (file, _, command) =>
      (await import("../backup/restore.ts")).restoreBackup(file, command.optsWithGlobals()),
    );
  program
    .command("key")
    .description("look after the key that secrets are encrypted with")
    .command("rotate")
    .description("encrypt every secret with a new key, while the server runs")
    .action(async () => (await import("../commands/key.ts")).rotateKey());
}
