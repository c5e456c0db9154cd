import type { Command } from "commander";

export function registerDrainCommands(program: Command): void {
  program.commandsGroup("Maintain:");
  program
    .command("drain")
    .description("move every machine off a pool, and keep new ones away")
    .argument("<pool>")
    .option("--dry-run", "list what moves live, needs a restart or is pinned, and change nothing")
    .option("--allow-restart", "also move running machines that cannot move live")
    .option("--no-wait", "return once the drain has begun")
    .option("--timeout <duration>", "how long to wait; the drain itself goes on")
    .action(async (pool, options) => (await import("../commands/drain.ts")).drain(pool, options));
  program
    .command("undrain")
    .description("end a drain; machines that have moved stay where they are")
    .argument("<pool>")
    .action(async (pool) => (await import("../commands/drain.ts")).undrain(pool));
}
