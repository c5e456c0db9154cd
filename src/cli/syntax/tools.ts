// The names, arguments and flags of the commands that set up other programs.
import { Argument, type Command } from "commander";

export function registerToolCommands(program: Command): void {
  program.commandsGroup("Set up other tools:");
  program
    .command("kubeconfig")
    .description("print a file for kubectl, with the token of DROVER_TOKEN or else the admin's")
    .option("--data <dir>", "the server's data folder (default: find the server as other commands do)")
    .option("--server <url>", "the address that kubectl is to use, if it reaches the server by another")
    .option("-n, --namespace <name>", "the namespace that kubectl is to start in", "default")
    .option("--name <name>", "what to call the context, its cluster and its user", "drover")
    .action(async (options) => (await import("../commands/kubeconfig.ts")).kubeconfig(options));
  program
    .command("schema")
    .description("write the JSON Schema that editors check manifests with; do so again after an upgrade")
    .argument("[dir]", "the folder to write drover.jsonschema to; without it, the schema is printed")
    .action(async (dir) => (await import("../commands/schema.ts")).schema(dir));
  program
    .command("completion")
    .description("print a script that completes commands, flags, kinds and names")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell) => (await import("../completion/scripts.ts")).printScript(shell));
  program
    .command("complete [words...]", { hidden: true })
    .action(async (words) => (await import("../completion/complete.ts")).complete(program, words));
}
