import { type Command, Option } from "commander";

export interface ServeOptions {
  data?: string;
  listen: string;
  tls?: boolean;
  repo?: string;
  dir?: string;
  branch?: string;
  path?: string;
  interval?: string;
  allowLocal?: string[];
  images?: string;
  accel: "auto" | "kvm" | "tcg";
  logLevel: string;
}

export function registerServe(program: Command): void {
  program
    .command("serve")
    .description("run the control plane, and the machines of pools that name no host")
    .option("--data <dir>", "where state, disks and the admin token are kept (default: ~/.local/share/drover)")
    .option("--listen <host:port>", "address to serve on; any but loopback gets TLS", "127.0.0.1:7780")
    .option("--tls", "use TLS on loopback too")
    .option("--repo <url|path>", "follow this Git repository as the Source named default")
    .addOption(new Option("--dir <path>", "follow this plain folder instead").conflicts(["repo", "branch"]))
    .option("--branch <name>", "branch to follow (default: the repository's own)")
    .option("--path <subdir>", "subfolder that holds the manifests")
    .option("--interval <duration>", "how often to look for new commits (default: 30s)")
    .option("--allow-local <dir...>", "let other Sources follow local repositories and folders below these")
    .option("--images <dir>", "where the files that Images name are")
    .addOption(new Option("--accel <mode>", "QEMU's accelerator").choices(["auto", "kvm", "tcg"]).default("auto"))
    .addOption(
      new Option("--log-level <level>", "least severe messages to log")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    )
    .action(async (options: ServeOptions) => (await import("./serve.ts")).serve(options));
}
