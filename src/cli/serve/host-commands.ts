// The commands that run and manage hosts, and the flags that agent shares with serve.
import { type Command, Option } from "commander";

export interface HostOptions {
  data?: string;
  images?: string;
  accel: "auto" | "kvm" | "tcg";
  underlay?: string;
  allowBridge?: string[];
  volumeFolder?: string[];
  driver: "qemu" | "simulated";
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
    .option("--volume-folder <name=dir...>", "offer these folders to VolumeClasses, by name")
    .addOption(
      new Option("--driver <driver>", "for this host's pools that name none")
        .choices(["qemu", "simulated"])
        .default("qemu"),
    )
    .addOption(new Option("--accel <mode>", "QEMU's accelerator").choices(["auto", "kvm", "tcg"]).default("auto"))
    .addOption(
      new Option("--log-level <level>", "least severe messages to log")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    );
}

export function registerHostCommands(program: Command): void {
  const agent = program
    .command("agent")
    .description("run the machines of the pools that name this host")
    .addOption(
      new Option("--server <url>", "the server to dial, or several with commas between")
        .env("DROVER_SERVER")
        .makeOptionMandatory(),
    )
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
}
