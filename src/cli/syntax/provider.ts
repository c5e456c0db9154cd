// The command that installs the provider.
import type { Command } from "commander";

export function registerProviderCommands(program: Command): void {
  program.commandsGroup("Commands:");
  program
    .command("provider")
    .description("set up the provider for Terraform, OpenTofu and cdktf")
    .command("install")
    .description("put the provider where terraform and tofu find it")
    .option("--mirror <dir>", "filesystem mirror to use, in place of ~/.terraform.d/plugins")
    .action(async (options) => (await import("../commands/provider.ts")).installProvider(options));
}
