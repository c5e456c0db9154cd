// The commands that only look.
import type { Command } from "commander";
import { all, allNamespaces, namespace, OBJECTS, output, selector, timeout, watch } from "./options.ts";

export function registerReadingCommands(program: Command): void {
  program.commandsGroup("Look:");
  program
    .command("ui")
    .description("open the dashboard in a browser, signed in")
    .option("--no-open", "only print the link")
    .action(async (options) => (await import("../commands/ui.ts")).ui(options));
  program
    .command("get")
    .description("list objects")
    .argument("[objects...]", `${OBJECTS}; KIND may be several, as in vms,pools, or all`)
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .addOption(output("json", "yaml", "name", "wide", "ansible"))
    .option("--no-headers", "leave out the table's headings")
    .addOption(watch())
    .action(async (words, options) => (await import("../commands/get.ts")).get(words, options));
  program
    .command("describe")
    .description("show objects in full, with their attachments and events")
    .argument("<objects...>", OBJECTS)
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .action(async (words, options) => (await import("../commands/describe.ts")).describe(words, options));
  program
    .command("events")
    .description("list what happened, oldest first")
    .argument("[object...]", "KIND [NAME] or KIND/NAME")
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(output("json", "yaml"))
    .addOption(watch())
    .action(async (words, options) => (await import("../commands/events.ts")).events(words, options));
  program
    .command("wait")
    .description("wait until objects are ready, gone or in some state")
    .argument("<objects...>", OBJECTS)
    .option("--for <goal>", "ready, delete, state=STATE or condition=TYPE[=STATUS]", "ready")
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .addOption(all())
    .addOption(timeout())
    .action(async (words, options) => (await import("../commands/wait.ts")).wait(words, options));
}
