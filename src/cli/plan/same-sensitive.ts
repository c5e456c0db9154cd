// The server does not compare a viewer's sensitive values. One who has the commit in force can do that itself.
import { cutFiles, type Files } from "../../manifests/cut-files.ts";
import { keysOfUser } from "../../manifests/sops/keys.ts";
import { sameJson } from "../../resources/same-json.ts";
import { sensitiveFieldId, sensitivePathsIn, valueAt } from "../../resources/sensitive.ts";
import { systemClock } from "../../runtime/clock.ts";

type Version = Omit<Files, "errors">;

/** What does not parse is left for the server to refuse. */
async function sensitiveValuesIn(version: Version): Promise<Map<string, unknown>> {
  // Most plans parse nothing here, and so need not load the parser.
  const { readSections } = await import("../../manifests/parse.ts");
  const readings = await readSections(
    systemClock,
    await cutFiles(systemClock, { ...version, errors: [] }),
    await keysOfUser(),
  );
  const manifests = readings.flatMap(({ declarations }) => declarations.map(({ manifest }) => manifest));
  return new Map(
    manifests.flatMap((each) =>
      sensitivePathsIn(each).map((path) => [sensitiveFieldId(each, path), valueAt(each.spec, path)]),
    ),
  );
}

export async function sameSensitive(before: Version, after: Version): Promise<string[]> {
  const [old, present] = await Promise.all([sensitiveValuesIn(before), sensitiveValuesIn(after)]);
  return [...present.keys()].filter((id) => sameJson(old.get(id), present.get(id)));
}
