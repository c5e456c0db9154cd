export { parseSections as default } from "./parse-section.ts";
