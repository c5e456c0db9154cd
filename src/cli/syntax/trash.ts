import { type Command, Option } from "commander";
import { namespace, timeout } from "./options.ts";

function withEntryOptions(command: Command): Command {
  return command.addOption(namespace()).option("--id <id>", "which one, if the trash has several of that name");
}

export function registerTrashCommands(program: Command): void {
  withEntryOptions(program.command("restore"))
    .description("bring a deleted machine or volume back from the trash; without a name, list the trash")
    .argument("[object...]", "machine NAME or volume NAME")
    .option("--replace", "if the name has been given new disks since, put those in the trash")
    .option("--wait", "wait until it is ready")
    .addOption(timeout())
    .addOption(new Option("-o, --output <format>", "how to print the list").choices(["json", "yaml"]))
    .action(async (words, options, command) =>
      (await import("../commands/trash.ts")).restore(words, options, command.getOptionValueSource("namespace")),
    );
  withEntryOptions(program.command("purge"))
    .description("erase a machine's or volume's disks from the trash, for good")
    .argument("<object...>", "machine NAME or volume NAME")
    .option("-y, --yes", "do not ask, even on a terminal")
    .action(async (words, options) => (await import("../commands/trash.ts")).purge(words, options));
}
