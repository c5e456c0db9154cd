// What may come next on a command line, read off the tree of commands. One answer to a line, with a tab before its help.
import type { Argument, Command, Option } from "commander";
import { print } from "../terminal.ts";
import { FILES } from "./scripts.ts";

/** The placeholders, as in `--data <dir>`, that stand for a path. */
const PATH = /\b(dir|subdir|file|path|program)\b/;

interface Position {
  command: Command;
  operands: string[];
  namespace?: string;
  /** The option whose value comes next. */
  awaited?: Option;
}

function optionIn(command: Command | null, flag: string): Option | undefined {
  if (!command) return undefined;
  return command.options.find(({ short, long }) => flag === short || flag === long) ?? optionIn(command.parent, flag);
}

function positionAfter(program: Command, words: string[]): Position {
  const at: Position = { command: program, operands: [] };
  for (const word of words.flatMap((each) => /^(--[^=]+)=(.*)$/.exec(each)?.slice(1) ?? each)) {
    const below = at.operands.length === 0 && at.command.commands.find((each) => each.name() === word);
    if (at.awaited) {
      if (at.awaited.long === "--namespace") at.namespace = word;
      at.awaited = undefined;
    } else if (word.startsWith("-")) {
      const option = optionIn(at.command, word);
      at.awaited = option?.required ? option : undefined;
    } else if (below) at.command = below;
    else at.operands.push(word);
  }
  return at;
}

async function valuesOf({ argChoices, flags, long }: Option): Promise<string[]> {
  if (long === "--source") return (await import("./names.ts")).namesFor("source", [], "");
  return argChoices ?? (PATH.test(flags.replace(/^[^<]*/, "")) ? [FILES] : []);
}

async function operandsOf(argument: Argument, { operands, namespace }: Position, typed: string): Promise<string[]> {
  if (argument.argChoices) return argument.argChoices;
  if (PATH.test(argument.name())) return [FILES];
  return (await import("./names.ts")).namesFor(argument.name(), operands, typed, namespace);
}

async function candidates(at: Position, typed: string): Promise<string[]> {
  const { command, operands, awaited } = at;
  const help = command.createHelp();
  if (awaited) return valuesOf(awaited);
  const [, flag] = /^(--[^=]+)=/.exec(typed) ?? [];
  if (flag) {
    const option = optionIn(command, flag);
    return (option ? await valuesOf(option) : []).map((value) => (value === FILES ? value : `${flag}=${value}`));
  }
  if (typed.startsWith("-"))
    return help.visibleOptions(command).map(({ long, description }) => `${long}\t${description}`);
  const below = operands.length === 0 ? help.visibleCommands(command) : [];
  const commands = below.map((each) => `${each.name()}\t${help.subcommandDescription(each)}`);
  const { registeredArguments: all } = command;
  const argument = all[operands.length] ?? all.find(({ variadic }) => variadic);
  return argument ? [...commands, ...(await operandsOf(argument, at, typed))] : commands;
}

/** `words` are those after the program's name, up to the one being typed, which may be empty. */
export async function complete(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? "";
  const all = await candidates(positionAfter(program, words.slice(0, -1)), typed);
  const fitting = all.filter((candidate) => candidate !== FILES && candidate.startsWith(typed));
  if (fitting.length > 0) print(fitting.join("\n"));
  else if (all.includes(FILES)) print(FILES);
}
