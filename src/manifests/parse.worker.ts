import { type ParsedSection, type ParseJob, parseSection } from "./parse-section.ts";
import type { AgeKeys } from "./sops/keys.ts";

/** Each declaration is JSON, so that the main thread can take in a long list in slices. */
export type Packed = Omit<ParsedSection, "declarations"> & { declarations: string[] };

// The `yaml` parser looks for a debugging variable at every token, and each look at the real environment is a native call.
process.env = {};

export interface Task {
  job: ParseJob;
  keys: AgeKeys;
  mostSize: number;
}

export default async function parsePacked({ job, keys, mostSize }: Task): Promise<Packed> {
  const parsed = job.encrypted
    ? await (await import("./sops/parse-encrypted.ts")).parseEncrypted(job, keys)
    : parseSection(job, mostSize);
  return { ...parsed, declarations: parsed.declarations.map((each) => JSON.stringify(each)) };
}
