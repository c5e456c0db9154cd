// Runs the user's own ssh, which reaches the guest through the server by way of `drover ssh-proxy`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { stateFolder } from "../../client/connection.ts";
import { standingOf } from "../../resources/describe.ts";
import { keyOf, parseId } from "../../resources/object.ts";
import { Machine } from "../../resources/registry.ts";
import { packageFile } from "../../runtime/package-file.ts";
import { connect } from "../connect.ts";
import { type Scope, selectMachine } from "../selection.ts";
import { exitWhenUnread } from "../terminal.ts";

interface SshOptions extends Scope {
  identity?: string[];
  login?: string;
  option?: string[];
  port?: string;
  forward?: string[];
  tty?: boolean;
}

/** ssh hands this to a shell, so it is fixed text, and all that varies travels in the environment. */
const PROXY_COMMAND = '"$DROVER_SSH_NODE" "$DROVER_SSH_PROGRAM" ssh-proxy %p';

/** The exit status by which ssh tells its own failure from the remote command's. */
const SSH_FAILED = 255;

function flag(name: string, values: string | string[] = []): string[] {
  return [values].flat().flatMap((value) => [name, value]);
}

function settingsFor(uid: string): string[] {
  mkdirSync(stateFolder(), { recursive: true, mode: 0o700 });
  const knownHosts = path.join(stateFolder(), "known_hosts").replace(/["\\]/g, "\\$&").replaceAll("%", "%%");
  return [
    `ProxyCommand=${PROXY_COMMAND}`,
    // By uid, since a machine made anew under the same name has new keys.
    `HostKeyAlias=drover-${uid}`,
    `UserKnownHostsFile="${knownHosts}"`,
    "StrictHostKeyChecking=accept-new",
    "CheckHostIP=no",
    // A shared connection is found by name, and may lead to a namesake on another server.
    "ControlPath=none",
  ];
}

export async function ssh(target: string, command: string[], options: SshOptions): Promise<void> {
  const at = target.lastIndexOf("@");
  const machine = await connect().get(Machine, selectMachine(target.slice(at + 1), options));
  const { name, namespace, uid } = machine.metadata;
  if (machine.status.driver === "simulated") throw new Error(`Machine ${name} is simulated, so it has no guest`);
  if (machine.status.state !== "Running") throw new Error(`Machine ${name} is ${standingOf(machine)}`);
  const args = [
    ...flag("-l", options.login ?? (at > 0 ? target.slice(0, at) : undefined)),
    ...flag("-i", options.identity),
    ...flag("-p", options.port),
    ...flag("-L", options.forward),
    ...(options.tty ? ["-t"] : []),
    // ssh keeps the first value of each option, so the user's go first.
    ...flag("-o", [...(options.option ?? []), ...settingsFor(uid)]),
    "--",
    `${name}.${namespace}.drover`,
    ...command,
  ];
  const env = {
    ...process.env,
    DROVER_SSH_NODE: process.execPath,
    DROVER_SSH_PROGRAM: packageFile("bin/drover.js"),
    DROVER_SSH_MACHINE: keyOf(machine.metadata),
  };
  const child = spawn("ssh", args, { stdio: "inherit", env });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [code] = await once(child, "exit").catch((error) => {
    throw new Error(`cannot run ssh (${error.code}); install the OpenSSH client`);
  });
  process.exitCode = code ?? SSH_FAILED;
}

export async function proxy(port: string): Promise<void> {
  const key = process.env.DROVER_SSH_MACHINE;
  if (!key) throw new Error("ssh-proxy is run by drover ssh");
  const guest = await connect().dial(parseId(`${Machine.kind}/${key}`), Number(port));
  exitWhenUnread();
  process.stdin.pipe(guest).pipe(process.stdout);
  await once(guest, "end").finally(() => {
    guest.destroy();
    process.stdin.destroy();
  });
}
