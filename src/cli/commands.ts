// The names, arguments and flags of every command but those that run a server.

import { type Command, Option } from "commander";
import { registerDrainCommands } from "./drain-commands.ts";
import { registerTrashCommands } from "./trash-commands.ts";

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const namespace = (): Option => new Option("-n, --namespace <name>", "namespace to use").default("default");
const allNamespaces = (): Option => new Option("-A, --all-namespaces", "look in every namespace");
const selector = (): Option => new Option("-l, --selector <labels>", "only objects with these labels, such as app=web");
const all = (): Option => new Option("--all", "every object of the kind");
const watch = (): Option => new Option("-w, --watch", "go on printing changes");
const timeout = (): Option => new Option("--timeout <duration>", "how long to wait").default("5m");
const force = (): Option => new Option("--force", "go ahead although the object has another owner");
const output = (...formats: string[]): Option => new Option("-o, --output <format>", "what to print").choices(formats);
const files = (): Option =>
  new Option(
    "-f, --filename <path>",
    "a file or folder of manifests, or - for standard input; may be repeated",
  ).argParser(repeated);

const OBJECTS = "KIND [NAME...] or KIND/NAME...";

function registerManifestCommands(program: Command): void {
  program.commandsGroup("Declare:");
  program
    .command("init")
    .summary("start a configuration repository from a template")
    .usage("[TEMPLATE] DIR")
    .argument("[template]", "qemu unless given; a wrong name lists the others")
    .argument("[dir]", "folder to write to")
    .action(async (first, second) => (await import("./commands/init.ts")).init(first, second));
  program
    .command("validate")
    .description("check manifests, without a server")
    .addOption(files().makeOptionMandatory())
    .addOption(output("json", "yaml", "name"))
    .action(async (options) => (await import("./commands/validate.ts")).validate(options));
  program
    .command("convert")
    .description("rewrite IronCore's manifests and their patches in native form")
    .argument("<dir>", "the folder to convert, in place if Git has its files as they are")
    .option("--out <dir>", "write a converted copy to this new folder instead")
    .option("--dry-run", "only list the files that would change")
    .option("--force", "overwrite files that Git could not bring back")
    .action(async (dir, options) => (await import("./commands/convert.ts")).convert(dir, options));
  program
    .command("plan")
    .description("show what some manifests would change; exits 2 if there are differences")
    .addOption(files())
    .option("--ref <ref>", "read this commit of the checkout, not its working files")
    .option("--source <name>", "judge as this Source would (default: the one that follows these files, or default)")
    .addOption(new Option("--no-source", "judge as apply would"))
    .addOption(output("text", "json", "markdown"))
    .action(async (options) => (await import("./commands/plan.ts")).plan(options));
  program
    .command("apply")
    .description("create or update all the objects in some manifests, or none")
    .addOption(files().makeOptionMandatory())
    .option("--wait", "wait until the objects are ready")
    .addOption(new Option("--dry-run", "show what would happen, and change nothing").conflicts("wait"))
    .addOption(force())
    .addOption(new Option("--adopt", "take objects over from their owner").conflicts("force"))
    .addOption(timeout())
    .action(async (options) => (await import("./commands/apply.ts")).apply(options));
  program
    .command("delete")
    .description("delete objects")
    .argument("<objects...>", OBJECTS)
    .addOption(namespace())
    .addOption(selector())
    .addOption(all())
    .option("--wait", "wait until the objects are gone")
    .option("--ignore-not-found", "succeed if an object does not exist")
    .addOption(force())
    .addOption(timeout())
    .action(async (words, options) => (await import("./commands/delete.ts")).deleteObjects(words, options));
  program
    .command("sync")
    .description("look for new commits now; fails if one is refused or held")
    .argument("[source]", "without it, every Source")
    .action(async (name) => (await import("./commands/sources.ts")).sync(name));
  program
    .command("approve")
    .description("let a held commit go ahead")
    .argument("[source]", "without it, the one Source that holds a commit")
    .option("--revision <hash>", "approve only if this is the commit that waits")
    .option("--break-freeze", "approve although the Source is frozen")
    .option("-y, --yes", "do not ask, even on a terminal")
    .action(async (name, options) => (await import("./commands/sources.ts")).approve(name, options));
  program
    .command("history")
    .description("list a Source's commits and what became of them, newest first")
    .argument("[source]", "without it, the only one")
    .addOption(output("json", "yaml"))
    .action(async (name, options) => (await import("./commands/history.ts")).history(name, options));
  program
    .command("rollback")
    .description("put an earlier commit in force, and keep it there until drover resume")
    .argument("[source]", "without it, the only one")
    .argument("[revision]", "a hash from drover history; without it, the commit that was in force before")
    .action(async (first, second) => (await import("./commands/history.ts")).rollback(first, second));
}

function registerReadingCommands(program: Command): void {
  program.commandsGroup("Look:");
  program
    .command("ui")
    .description("open the dashboard in a browser, signed in")
    .option("--no-open", "only print the link")
    .action(async (options) => (await import("./commands/ui.ts")).ui(options));
  program
    .command("get")
    .description("list objects")
    .argument("[objects...]", `${OBJECTS}; KIND may be several, as in vms,pools, or all`)
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .addOption(output("json", "yaml", "name", "wide", "ansible"))
    .option("--no-headers", "leave out the table's headings")
    .addOption(watch())
    .action(async (words, options) => (await import("./commands/get.ts")).get(words, options));
  program
    .command("describe")
    .description("show objects in full, with their attachments and events")
    .argument("<objects...>", OBJECTS)
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .action(async (words, options) => (await import("./commands/describe.ts")).describe(words, options));
  program
    .command("events")
    .description("list what happened, oldest first")
    .argument("[object...]", "KIND [NAME] or KIND/NAME")
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(output("json", "yaml"))
    .addOption(watch())
    .action(async (words, options) => (await import("./commands/events.ts")).events(words, options));
  program
    .command("wait")
    .description("wait until objects are ready, gone or in some state")
    .argument("<objects...>", OBJECTS)
    .option("--for <goal>", "ready, delete, state=STATE or condition=TYPE[=STATUS]", "ready")
    .addOption(namespace())
    .addOption(allNamespaces())
    .addOption(selector())
    .addOption(all())
    .addOption(timeout())
    .action(async (words, options) => (await import("./commands/wait.ts")).wait(words, options));
}

function registerGuestCommands(program: Command): void {
  program.commandsGroup("Reach a guest:");
  program
    .command("logs")
    .description("print a machine's serial output so far")
    .argument("<machine>")
    .addOption(namespace())
    .action(async (name, options) => (await import("./commands/serial.ts")).logs(name, options));
  program
    .command("console")
    .description("attach to a machine's serial console; Ctrl-] leaves")
    .argument("<machine>")
    .addOption(namespace())
    .action(async (name, options) => (await import("./commands/serial.ts")).attachConsole(name, options));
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
    .action(async (target, command, options) => (await import("./commands/ssh.ts")).ssh(target, command, options));
  program
    .command("ssh-proxy <port>", { hidden: true })
    .action(async (port) => (await import("./commands/ssh.ts")).proxy(port));
}

export function registerClientCommands(program: Command): void {
  registerManifestCommands(program);
  registerReadingCommands(program);
  registerGuestCommands(program);
  registerDrainCommands(program);
  registerTrashCommands(program);
  program.commandsGroup("Commands:");
  program
    .command("provider")
    .description("set up the provider for Terraform, OpenTofu and cdktf")
    .command("install")
    .description("put the provider where terraform and tofu find it")
    .option("--mirror <dir>", "filesystem mirror to use, in place of ~/.terraform.d/plugins")
    .action(async (options) => (await import("./commands/provider.ts")).installProvider(options));
}
