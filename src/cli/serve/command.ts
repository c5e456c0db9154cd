import { type Command, Option } from "commander";
import { type HostOptions, withHostOptions } from "./host-commands.ts";

export interface ServeOptions extends HostOptions {
  listen: string;
  tls?: boolean;
  database?: string;
  advertise?: string;
  publicUrl?: string;
  tlsCert?: string;
  tlsKey?: string;
  repo?: string;
  dir?: string;
  branch?: string;
  tag?: string;
  tagRange?: string;
  signers?: string;
  tagSigners?: string;
  path?: string;
  interval?: string;
  credentials?: string;
  ageKey?: string;
  allowLocal?: string[];
  poolGrace: string;
  fenceCommand?: string;
  restored?: boolean;
}

export function registerServe(program: Command): void {
  const serve = program
    .command("serve")
    .description("run the control plane, and the machines of pools that name no host")
    .option("--data <dir>", "where state, disks and the admin token are kept (default: ~/.local/share/drover)")
    .option("--listen <host:port>", "address to serve on; any but loopback gets TLS", "127.0.0.1:7780")
    .option("--tls", "use TLS on loopback too")
    .option("--database <url>", "keep the store in PostgreSQL, which several servers can share; needs DROVER_KEY")
    .option("--advertise <url>", "how the other servers and the agents reach this one (default: from --listen)")
    .option("--public-url <url>", "how people reach the dashboard, for links in alerts (default: as --advertise)")
    .option("--tls-cert <file>", "your own certificate, with its chain; it is read again when it changes")
    .option("--tls-key <file>", "the key of that certificate")
    .option("--repo <url|path>", "follow this Git repository as the Source named default")
    .addOption(new Option("--dir <path>", "follow this plain folder instead").conflicts(["repo", "branch"]))
    .option("--branch <name>", "branch to follow (default: the repository's own)")
    .option("--tag <name>", "follow this tag instead of a branch")
    .option("--tag-range <range>", "follow the highest tag in this range of versions, such as ^1.2")
    .option("--signers <file>", "refuse commits that none of these SSH or OpenPGP public keys has signed")
    .addOption(new Option("--tag-signers <file>", "the same for tags").conflicts("signers"))
    .option("--path <subdir>", "subfolder that holds the manifests")
    .option("--interval <duration>", "how often to look for new commits (default: 30s)")
    .option("--credentials <[namespace/]secret>", "the Secret to sign in to --repo with")
    .option("--age-key <file>", "age identities that open the SOPS files of trusted Sources")
    .option("--allow-local <dir...>", "let other Sources follow local repositories and folders below these")
    .option("--pool-grace <duration>", "how long a host may be silent; agents report five times in that span", "50s")
    .option("--fence-command <program>", "run with a lost host's name to cut its power; exit 0 fences the host")
    .option("--restored", "the store was lost with its computer: start nothing until every host has reported");
  withHostOptions(serve).action(async (options: ServeOptions) => (await import("./serve.ts")).serve(options));
}
