// The manifests and command lines that the manual shows, against the real reader and the real command tree.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { Command } from "commander";
import { globSync } from "tinyglobby";
import { beforeAll, expect, test, vi } from "vitest";
import { readPath } from "../../src/manifests/read-path.ts";
import { KINDS } from "../../src/resources/registry.ts";
import { scratch } from "../support/server.js";
import { blocksOf, commandsIn, proseOf } from "./blocks.js";

const PAGES = globSync(["*.md", "docs/*.md", "examples/*/README.md"]);
const BLOCKS = PAGES.flatMap(blocksOf);
const YAML_BLOCKS = BLOCKS.filter(({ info }) => info === "yaml");
const file = path.join(scratch(), "block.yaml");

async function faultsInManifests(text) {
  writeFileSync(file, text.replace(/(?<=sha256: )(SHA256|"…")/g, "a".repeat(64)));
  const { manifests, skipped, errors } = await readPath(file);
  return errors.length === 0 && (skipped > 0 || manifests.length === 0) ? ["not read as a manifest"] : errors;
}

/** Part of a manifest passes if some kind finds no fault with it but what was left out. */
async function fitsSomeKind(part) {
  const supplied = (key, value) => (new RegExp(`^${key}:`, "m").test(part) ? "" : `${key}: ${value}\n`);
  for (const { kind } of KINDS) {
    const whole = `apiVersion: drover/v1\n${supplied("kind", kind)}${supplied("metadata", "{ name: a }")}${part}`;
    if ((await faultsInManifests(whole)).every((fault) => /required|: spec: needs/.test(fault))) return true;
  }
  return false;
}

test("every manifest in the manual is valid", async () => {
  const blocks = YAML_BLOCKS.filter(({ text }) => /^apiVersion: (drover|.*ironcore)/m.test(text));
  const faults = [];
  for (const { place, text } of blocks) faults.push(...(await faultsInManifests(text)).map((f) => `${place}: ${f}`));
  expect(faults).toEqual([]);
  expect(blocks.length).toBeGreaterThan(10);
});

test("every part of a manifest in the manual fits a kind", async () => {
  const blocks = YAML_BLOCKS.filter(({ text }) => /^(kind|metadata|spec):/.test(text));
  const misfits = [];
  for (const { place, text } of blocks) {
    // A block may show several specs, one to a line.
    for (const part of text.split(/(?<=^spec: .*\n)/m)) if (!(await fitsSomeKind(part))) misfits.push(place);
  }
  expect(misfits).toEqual([]);
  expect(await fitsSomeKind("spec: { powr: Off }\n")).toBe(false);
});

let program;

beforeAll(async () => {
  const parse = vi.spyOn(Command.prototype, "parseAsync").mockResolvedValue();
  await import("../../src/cli/main.ts");
  [program] = parse.mock.contexts;
});

/** Prose leaves values out, and has placeholders in capitals, so this judges only names and choices. */
function faultIn(line) {
  const words = line.split(/\s+/).slice(1);
  const isPlaceholder = (word) => !/^[a-z-]/.test(word);
  const options = [];
  let command = program;
  for (;;) {
    options.push(...command.options);
    const next = command.commands.find((each) => [each.name(), ...each.aliases()].includes(words[0]));
    if (!next) break;
    command = next;
    words.shift();
  }
  const takesOnlyCommands = command.commands.length > 0 && command.registeredArguments.length === 0;
  if (takesOnlyCommands && /^[a-z]/.test(words[0] ?? "")) return `no command ${words[0]}`;
  for (const [index, word] of words.entries()) {
    if (word === "--") break;
    const [flag, value = words[index + 1] ?? ""] = word.replace(/^\[|\]$/g, "").split("=");
    if (!/^--?\w/.test(flag) || flag === "--help") continue;
    const option = options.findLast(({ short, long }) => flag === short || flag === long);
    if (!option) return `no flag ${flag}`;
    if (option.argChoices?.includes(value) === false && !isPlaceholder(value)) return `${flag} takes no ${value}`;
  }
}

function droverCommandsIn(line) {
  const bare = line.replace(/"(?!\$\()[^"]*"|'[^']*'/g, "TEXT").replace(/(^|\s)#.*/, "");
  return Array.from(bare.matchAll(/(?:^|[|&;(])\s*(?:\w+=\S* |sudo |npx )*(drover [^|&;)<>]*)/g), ([, each]) =>
    each.trim(),
  );
}

test("every drover command in the manual and the templates exists, with its flags", () => {
  const lines = [
    ...BLOCKS.flatMap((block) => commandsIn(block).map(({ line }) => [block.place, line])),
    ...PAGES.flatMap((page) => Array.from(proseOf(page).matchAll(/`([^`]+)`/g), ([, code]) => [page, code])),
    ...globSync("templates/*/next-steps.txt").flatMap((steps) =>
      commandsIn({ info: "sh", text: readFileSync(steps, "utf8") }).map(({ line }) => [steps, line]),
    ),
  ];
  const shown = lines.flatMap(([place, line]) => droverCommandsIn(line).map((command) => [place, command]));
  const faults = shown.flatMap(([place, line]) => (faultIn(line) ? [`${place}: ${line}: ${faultIn(line)}`] : []));
  expect(faults).toEqual([]);
  expect(shown.length).toBeGreaterThan(100);
});

test.each([
  ["drover gett machines", "no command gett"],
  ["drover token mint ci", "no command mint"],
  ["drover get machines --wide", "no flag --wide"],
  ["drover get machines -o xml", "-o takes no xml"],
])("the check finds the fault in %s", (line, fault) => {
  expect(droverCommandsIn(`cd fleet && ${line} # why`).map(faultIn)).toEqual([fault]);
});

test("the messages that the troubleshooting page quotes are in the source", () => {
  const source = globSync("{src,sync}/**/*.ts")
    .map((each) => readFileSync(each, "utf8"))
    .join("\n");
  const messages = Array.from(
    proseOf("docs/troubleshooting.md").matchAll(/^\| [^|`]*`(?!drover )([^`]+)`/gm),
    ([, each]) => each,
  );
  expect(messages.flatMap((each) => each.split("…")).filter((part) => !source.includes(part.trim()))).toEqual([]);
  expect(messages.length).toBeGreaterThan(20);
});
