// The commands that reach a guest.
import type { Command } from "commander";
import { namespace, repeated } from "./options.ts";

export function registerGuestCommands(program: Command): void {
  program.commandsGroup("Reach a guest:");
  program
    .command("logs")
    .description("print a machine's serial output so far")
    .argument("<machine>")
    .addOption(namespace())
    .action(async (name, options) => (await import("../commands/serial.ts")).logs(name, options));
  program
    .command("console")
    .description("attach to a machine's serial console; Ctrl-] leaves")
    .argument("<machine>")
    .addOption(namespace())
    .action(async (name, options) => (await import("../commands/serial.ts")).attachConsole(name, options));
  program
    .command("ssh")
    .description("log in to a machine with ssh, through the server")
    .usage("[options] [USER@]MACHINE [-- COMMAND...]")
    .argument("<machine>")
    .argument("[command...]")
    .addOption(namespace())
    .option("-i, --identity <file>", "private key, as for ssh", repeated)
    .option("-l, --login <user>", "user to log in as")
    .option("-o, --option <option>", "an option of ssh_config", repeated)
    .option("-p, --port <port>", "port that the guest's sshd listens on")
    .option("-L, --forward <spec>", "forward a local port, as for ssh", repeated)
    .option("-t, --tty", "give the command a terminal")
    .action(async (target, command, options) => (await import("../commands/ssh.ts")).ssh(target, command, options));
  program
    .command("ssh-proxy <port>", { hidden: true })
    .action(async (port) => (await import("../commands/ssh.ts")).proxy(port));
}
