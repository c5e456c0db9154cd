// The Source that the flags of serve describe.
import { existsSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import type { Writer } from "../../apply/writer.ts";
import { describeProblem, readManifest } from "../../resources/manifest.ts";
import { API_VERSION, type Manifest } from "../../resources/object.ts";
import { Source } from "../../resources/registry.ts";
import type { Store } from "../../store/store.ts";
import type { ServeOptions } from "./command.ts";
import { verifyFromFlags } from "./signers.ts";

const NAME = "default";
const SET_BY_FLAGS = new Set(["url", "folder", "branch", "tag", "tagRange", "path", "interval"]);
const SERVER = { owner: { type: "server" }, trusted: true, adopt: true } as const;

/** As Git has it: a colon before any slash makes a URL or an SSH address, unless a folder of that name exists. */
function localRepository(repo: string): string | undefined {
  if (repo.startsWith("file://")) return fileURLToPath(repo);
  return existsSync(repo) || !/^[^/]+:/.test(repo) ? path.resolve(repo) : undefined;
}

export function localPathsOf({ repo, dir, allowLocal = [] }: ServeOptions): string[] {
  return [repo && localRepository(repo), dir, ...allowLocal].flatMap((each) => (each ? path.resolve(each) : []));
}

function secretNamed(flag: string | undefined): { secret: string; namespace?: string } | undefined {
  const [, namespace, secret] = /^(?:([^/]*)\/)?(.+)$/.exec(flag ?? "") ?? [];
  return secret === undefined ? undefined : { secret, namespace };
}

export function sourceFromFlags(options: ServeOptions): Manifest | undefined {
  const { repo, dir, branch, tag, tagRange, path: subfolder, interval } = options;
  const verify = verifyFromFlags(options);
  if (!repo && (tag ?? tagRange ?? verify))
    throw new Error("--tag, --tag-range, --signers and --tag-signers need --repo");
  if (options.credentials && !repo) throw new Error("--credentials needs --repo");
  if (!repo && !dir) {
    if (branch || subfolder || interval) throw new Error("--branch, --path and --interval need --repo or --dir");
    return undefined;
  }
  const location = { url: repo && (localRepository(repo) ?? repo), folder: dir && path.resolve(dir) };
  const spec = {
    ...location,
    branch,
    tag,
    tagRange,
    verify,
    path: subfolder,
    interval,
    credentials: secretNamed(options.credentials),
    trusted: true,
  };
  const { manifest, problems } = readManifest({
    apiVersion: API_VERSION,
    kind: Source.kind,
    metadata: { name: NAME },
    spec,
  });
  if (problems)
    throw new Error(
      problems
        .map((problem) =>
          describeProblem(problem)
            .replace("spec.url", "--repo")
            .replace("spec.tagRange", "--tag-range")
            .replace("spec.verify.", "the signers' ")
            .replace("spec.", "--"),
        )
        .join("\n"),
    );
  return manifest;
}

/** What no flag sets, and was forced through the API, is kept. So is the whole source if a start leaves out the flags. */
export async function declareDefaultSource(store: Store, writer: Writer, manifest: Manifest): Promise<void> {
  const old = store.head.get(Source, NAME);
  const kept = Object.entries(old?.spec ?? {}).filter(([field]) => !SET_BY_FLAGS.has(field));
  const { manifest: merged, problems } = readManifest({
    ...manifest,
    spec: { ...Object.fromEntries(kept), ...manifest.spec },
  });
  if (problems) {
    const causes = problems.map(describeProblem).join("; ");
    throw new Error(`the flags clash with what was set on Source ${NAME} through the API: ${causes}`);
  }
  await writer.apply([merged], SERVER);
}
