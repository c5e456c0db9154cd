export { parseSections as default } from "./parse-section.ts";

// The YAML parser looks for a debugging variable at every token, and each look at the real environment is a native call.
process.env = {};
