// The commands that declare objects, and those that steer a Source.
import { type Command, Option } from "commander";
import { all, files, force, namespace, OBJECTS, output, selector, timeout } from "./options.ts";

export function registerManifestCommands(program: Command): void {
  program.commandsGroup("Declare:");
  program
    .command("init")
    .summary("start a configuration repository from a template")
    .usage("[TEMPLATE] DIR")
    .argument("[template]", "qemu unless given; a wrong name lists the others")
    .argument("[dir]", "folder to write to")
    .action(async (first, second) => (await import("../commands/init.ts")).init(first, second));
  program
    .command("validate")
    .description("check manifests, without a server")
    .addOption(files().makeOptionMandatory())
    .addOption(output("json", "yaml", "name"))
    .action(async (options) => (await import("../commands/validate.ts")).validate(options));
  program
    .command("convert")
    .description("rewrite IronCore's manifests and their patches in native form")
    .argument("<dir>", "the folder to convert, in place if Git has its files as they are")
    .option("--out <dir>", "write a converted copy to this new folder instead")
    .option("--dry-run", "only list the files that would change")
    .option("--force", "overwrite files that Git could not bring back")
    .action(async (dir, options) => (await import("../commands/convert.ts")).convert(dir, options));
  program
    .command("plan")
    .description("show what some manifests would change; exits 2 if there are differences")
    .addOption(files())
    .option("--ref <ref>", "read this commit of the checkout, not its working files")
    .option("--source <name>", "judge as this Source would (default: the one that follows these files, or default)")
    .addOption(new Option("--no-source", "judge as apply would"))
    .addOption(output("text", "json", "markdown"))
    .action(async (options) => (await import("../commands/plan.ts")).plan(options));
  program
    .command("apply")
    .description("create or update all the objects in some manifests, or none")
    .addOption(files().makeOptionMandatory())
    .option("--wait", "wait until the objects are ready")
    .addOption(new Option("--dry-run", "show what would happen, and change nothing").conflicts("wait"))
    .addOption(force())
    .addOption(new Option("--adopt", "take objects over from their owner").conflicts("force"))
    .addOption(timeout())
    .action(async (options) => (await import("../commands/apply.ts")).apply(options));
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
    .action(async (words, options) => (await import("../commands/delete.ts")).deleteObjects(words, options));
  program
    .command("sync")
    .description("look for new commits now; fails if one is refused or held")
    .argument("[source]", "without it, every Source")
    .action(async (name) => (await import("../commands/sources.ts")).sync(name));
  program
    .command("approve")
    .description("let a held commit go ahead")
    .argument("[source]", "without it, the one Source that holds a commit")
    .option("--revision <hash>", "approve only if this is the commit that waits")
    .option("--break-freeze", "approve although the Source is frozen")
    .option("-y, --yes", "do not ask, even on a terminal")
    .action(async (name, options) => (await import("../commands/sources.ts")).approve(name, options));
  program
    .command("history")
    .description("list a Source's commits and what became of them, newest first")
    .argument("[source]", "without it, the only one")
    .addOption(output("json", "yaml"))
    .action(async (name, options) => (await import("../commands/history.ts")).history(name, options));
  program
    .command("rollback")
    .description("put an earlier commit in force, and keep it there until drover resume")
    .argument("[source]", "without it, the only one")
    .argument("[revision]", "a hash from drover history; without it, the commit that was in force before")
    .action(async (first, second) => (await import("../commands/history.ts")).rollback(first, second));
}
