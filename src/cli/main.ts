// Registers the commands. Each one's code loads when it runs, so that the others cost nothing.

import { Command } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { registerServe } from "./serve/command.ts";
import { registerHostCommands } from "./serve/host-commands.ts";
import { registerAccessCommands } from "./syntax/access.ts";
import { registerDrainCommands } from "./syntax/drain.ts";
import { registerDriftCommands } from "./syntax/drift.ts";
import { registerGuestCommands } from "./syntax/guests.ts";
import { registerManifestCommands } from "./syntax/manifests.ts";
import { registerOperationCommands } from "./syntax/operations.ts";
import { registerProviderCommands } from "./syntax/provider.ts";
import { registerReadingCommands } from "./syntax/reading.ts";
import { registerToolCommands } from "./syntax/tools.ts";
import { registerTrashCommands } from "./syntax/trash.ts";
import { handleOutputErrors, reportFailure } from "./terminal.ts";

const program = new Command("drover").description(packageJson.description).version(packageJson.version);

registerServe(program);
registerHostCommands(program);
registerAccessCommands(program);
registerManifestCommands(program);
registerReadingCommands(program);
registerGuestCommands(program);
registerDrainCommands(program);
registerTrashCommands(program);
registerProviderCommands(program);
registerDriftCommands(program);
registerOperationCommands(program);
registerToolCommands(program);

handleOutputErrors();
/** For the launcher to await, so that a command that is left hanging does not exit with 0. */
export const finished = program.parseAsync().catch(reportFailure);
