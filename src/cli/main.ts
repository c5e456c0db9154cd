// Registers the commands. Each one's code loads when it runs, so that the others cost nothing.
import { Command } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { registerClientCommands } from "./commands.ts";
import { registerDriftCommands } from "./drift-commands.ts";
import { registerOperationCommands } from "./operation-commands.ts";
import { registerServe } from "./serve/command.ts";
import { registerHostCommands } from "./serve/host-commands.ts";
import { handleOutputErrors, reportFailure } from "./terminal.ts";
import { registerToolCommands } from "./tool-commands.ts";

const program = new Command("drover").description(packageJson.description).version(packageJson.version);

registerServe(program);
registerHostCommands(program);
registerClientCommands(program);
registerDriftCommands(program);
registerOperationCommands(program);
registerToolCommands(program);

handleOutputErrors();
/** For the launcher to await, so that a command that is left hanging does not exit with 0. */
export const finished = program.parseAsync().catch(reportFailure);
