// Runs a command, then saves all that V8 has compiled by then: it compiles most functions only when they are first called.
import { writeFileSync } from "node:fs";
import { CODE_CACHE, loadClientBundle } from "../bin/client-bundle.js";

const { script, exports } = loadClientBundle({ isCached: false });
await exports.finished;
writeFileSync(CODE_CACHE, script.createCachedData());
