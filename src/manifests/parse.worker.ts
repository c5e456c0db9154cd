import { type ParsedSection, type ParseJob, parseSection } from "./parse-section.ts";
import type { AgeKeys } from "./sops/keys.ts";

// The YAML parser looks for a debugging variable at every token, and each look at the real environment is a native call.
process.env = {};

export default async function parseBatch({
  jobs,
  keys,
}: {
  jobs: ParseJob[];
  keys: AgeKeys;
}): Promise<ParsedSection[]> {
  const parsed: ParsedSection[] = [];
  for (const job of jobs) {
    parsed.push(
      job.encrypted ? await (await import("./sops/parse-encrypted.ts")).parseEncrypted(job, keys) : parseSection(job),
    );
  }
  return parsed;
}
