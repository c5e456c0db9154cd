// The commands for tokens and the audit trail.

import { type Command, Option } from "commander";
import { output } from "./options.ts";

export function registerAccessCommands(program: Command): void {
  program
    .command("audit")
    .description("show who changed what, oldest first")
    .argument("[object]", "only records that name this, such as Machine/default/web-1 or web-1")
    .option("--by <who>", "only those of this token, author or address")
    .option("--action <action>", "only this action, such as delete, commit, console or refused")
    .option("--since <duration|time>", "only the last span, such as 2h, or from a time such as 2030-01-31T12:00Z")
    .option("--after <revision>", "only what follows the record with this revision")
    .option("--limit <count>", "only so many of the newest", "1000")
    .addOption(output("json", "yaml"))
    .action(async (object, options) => (await import("../commands/access.ts")).audit(object, options));
  const token = program.command("token").description("make, list, rotate and revoke tokens");
  token
    .command("create")
    .description("make a token and print it; it cannot be shown again")
    .argument("<name>", "what to call it")
    .addOption(
      new Option("--role <role>", "what it may do").choices(["agent", "viewer", "editor", "admin"]).default("agent"),
    )
    .option("--host <name>", "the host that an agent's token is good for (default: the token's name)")
    .option(
      "-n, --namespace <names>",
      "keep a viewer or editor to these namespaces, with commas between",
      (names: string, earlier: string[] = []) => [...earlier, ...names.split(",")],
    )
    .option("--expires-in <duration>", "how long it works, such as 12h or 90d (default: until revoked)")
    .action(async (name, options) => (await import("../commands/access.ts")).createToken(name, options));
  token
    .command("list")
    .description("list tokens, without their secrets")
    .addOption(output("json", "yaml", "name"))
    .action(async (options) => (await import("../commands/access.ts")).listTokens(options));
  token
    .command("rotate")
    .description("give a token a new secret and print it; the old one works on for a while")
    .argument("<name>", "a token's name, or admin.token")
    .option("--overlap <duration>", "how long the old secret works on", "1h")
    .action(async (name, options) => (await import("../commands/access.ts")).rotateToken(name, options));
  token
    .command("revoke")
    .description("end a token, and the connections that use it")
    .argument("<name>")
    .action(async (name) => (await import("../commands/access.ts")).revokeToken(name));
}
