import { type Format, printObjects } from "../formats.ts";
import { readManifestFiles } from "../manifest-files.ts";
import { counted, print } from "../terminal.ts";

export async function validate({ filename, output }: { filename: string[]; output?: Format }): Promise<void> {
  const manifests = (await readManifestFiles(filename)).map(({ manifest }) => manifest);
  if (output) await printObjects(manifests, output);
  else print(`${counted(manifests.length, "object")}, no problems`);
}
