// The names, arguments and flags of drift, suspend, resume and alert.

import type { Command } from "commander";
import { namespace, output } from "./options.ts";

const TARGET = "KIND NAME or KIND/NAME; a name alone is a Source";

export function registerDriftCommands(program: Command): void {
  program.commandsGroup("Drift:");
  program
    .command("drift")
    .description("list what is not as declared; exits 2 if there is any")
    .option("-n, --namespace <name>", "only this namespace")
    .option("-A, --all-namespaces", "every namespace, as without -n")
    .addOption(output("json", "yaml"))
    .action(async (options) => (await import("../commands/drift.ts")).listDrift(options))
    .command("dismiss")
    .description("forget a forced change that a Terraform configuration has come to agree with")
    .argument("<objects...>", "KIND NAME or KIND/NAME, in the namespace of -n")
    .action(async (words, _, command) =>
      (await import("../commands/drift.ts")).dismiss(words, { namespace: "default", ...command.optsWithGlobals() }),
    );
  program
    .command("suspend")
    .description("for a while, heal nothing of an object or a Source, and take no commits for a Source")
    .argument("<objects...>", TARGET)
    .addOption(namespace())
    .option("--for <duration>", "how long, up to 24d (default: 4h)")
    .option("--reason <text>", "why, for others to see")
    .action(async (words, options) => (await import("../commands/drift.ts")).suspend(words, options));
  program
    .command("resume")
    .description("end a suspension or a rollback")
    .argument("[objects...]", `${TARGET}; without any, the only Source`)
    .addOption(namespace())
    .action(async (words, options) => (await import("../commands/drift.ts")).resume(words, options));
  program
    .command("alert")
    .description("check that alerts arrive")
    .command("test")
    .description("send a sample, and fail if it is not taken")
    .argument("[alerts...]", "without any, every Alert")
    .action(async (names) => (await import("../commands/drift.ts")).testAlerts(names));
}
