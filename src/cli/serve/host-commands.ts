// The commands that run and manage hosts, and the flags that agent shares with serve.
import { type Command, Option } from "commander";

export interface HostOptions {
  data?: string;
  images?: string;
  accel: "auto" | "kvm" | "tcg";
  underlay?: string;
  allowBridge?: string[];
  logLevel: string;
}

export interface AgentOptions extends HostOptions {
  server: string;
  name: string;
  token?: string;
  tokenFile?: string;
  ca?: string;
}

export function withHostOptions(command: Command): Command {
  return command
    .option("--images <dir>", "where the files that Images name are")
    .option("--underlay <address>", "this host's IPv4 address for VXLAN (default: the one it dials from or listens on)")
    .option("--allow-bridge <bridge...>", "let Networks use these bridges of this host; br0:20 allows only that VLAN")
    .addOption(new Option("--accel <mode>", "QEMU's accelerator").choices(["auto", "kvm", "tcg"]).default("auto"))
    .addOption(
      new Option("--log-level <level>", "least severe messages to log")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    );
}

function registerTokenCommands(program: Command): void {
  const token = program.command("token").description("make, list and revoke tokens");
  token
    .command("create")
    .description("make a token and print it; it cannot be shown again")
    .argument("<name>", "what to call it")
    .addOption(new Option("--role <role>", "what it may do").choices(["agent", "viewer", "admin"]).default("agent"))
    .option("--host <name>", "the host that an agent's token is good for (default: the token's name)")
    .action(async (name, options) => (await import("../commands/hosts.ts")).createToken(name, options));
  token
    .command("list")
    .description("list tokens, without their secrets")
    .addOption(new Option("-o, --output <format>", "what to print").choices(["json", "yaml", "name"]))
    .action(async (options) => (await import("../commands/hosts.ts")).listTokens(options));
  token
    .command("revoke")
    .description("end a token, and the connections that use it")
    .argument("<name>")
    .action(async (name) => (await import("../commands/hosts.ts")).revokeToken(name));
}

export function registerHostCommands(program: Command): void {
  const agent = program
    .command("agent")
    .description("run the machines of the pools that name this host")
    .addOption(new Option("--server <url>", "the server to dial").env("DROVER_SERVER").makeOptionMandatory())
    .requiredOption("--name <host>", "this host's name, as in a pool's spec.host")
    .option("--token <token>", "from drover token create; other users can see it here, but not in DROVER_TOKEN")
    .addOption(new Option("--token-file <file>", "read the token from this file").conflicts("token"))
    .option("--ca <file>", "certificate to trust, if neither the token nor the system vouches for the server")
    .option("--data <dir>", "where disks and this host's identity are kept (default: ~/.local/share/drover-agent)");
  withHostOptions(agent).action(async (options) => (await import("./agent.ts")).runAgent(options));
  program
    .command("stop-guests")
    .description("shut down this host's guests, once its agent or server has stopped; they start again with it")
    .requiredOption("--data <dir>", "the data folder of the agent or server")
    .action(async (options) => (await import("./stop-guests.ts")).stopGuests(options));
  program
    .command("fence")
    .description("vouch that a silent host is powered off, so that its disposable machines may start elsewhere")
    .argument("<host>")
    .action(async (host) => (await import("../commands/hosts.ts")).fence(host));
  registerTokenCommands(program);
}
