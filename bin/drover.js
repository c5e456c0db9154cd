#!/usr/bin/env node
import { loadClientBundle, NOT_IN_CLIENT_BUNDLE } from "./client-bundle.js";

const needsAll = process.argv.slice(2).some((word) => Object.hasOwn(NOT_IN_CLIENT_BUNDLE, word));
await (needsAll ? await import("../dist/main.js") : loadClientBundle().exports).finished;
