// Works out the native form of a folder, and proves that it declares the very same objects. It writes nothing.
import { describeRef, idOf, refOf } from "../../resources/object.ts";
import { referencesOf } from "../../resources/references.ts";
import { sameJson } from "../../resources/same-json.ts";
import { systemClock } from "../../runtime/clock.ts";
import { cutFiles } from "../cut-files.ts";
import { findFiles } from "../find-files.ts";
import { MENTIONS_IRONCORE } from "../ironcore/dialect.ts";
import { folderOf } from "../kustomize/layers.ts";
import { isNativeOnly, KUSTOMIZATION_NAMES } from "../kustomize/steps.ts";
import { type Declaration, readSections } from "../parse.ts";
import { errorAt } from "../place.ts";
import { resolvePath } from "../resolve-path.ts";
import type { AgeKeys } from "../sops/keys.ts";
import type { Tree } from "../tree.ts";
import { resourceRewrite } from "./documents.ts";
import { convertKustomization } from "./kustomizations.ts";
import { type Rewrite, rewritten } from "./rewrite.ts";

export interface Scope {
  tree: Tree;
  /** The folder to convert, within the tree. */
  start: string;
  shown(file: string): string;
  keys: AgeKeys;
}

export interface Conversion {
  /** The new bytes of each file that changes. */
  changes: Map<string, Buffer>;
  /** Files that still speak of IronCore's groups. */
  left: string[];
  objects: number;
  errors: string[];
}

interface Reading {
  declarations: Declaration[];
  errors: string[];
}

/** Two overlays may well declare one object. What cannot be decrypted here is not rewritten either. */
async function readAt({ tree, shown, keys }: Scope, folder: string): Promise<Reading> {
  const { files, errors, recipes } = await findFiles(tree, folder, shown);
  const sections = await cutFiles(systemClock, { files, contents: await tree.read(files), errors, recipes });
  const readings = await readSections(
    systemClock,
    sections.map((each) => ({ ...each, file: shown(each.file) })),
    keys,
  );
  return {
    declarations: readings.flatMap(({ declarations }) => declarations),
    errors: [...errors, ...readings.flatMap((reading) => (reading.section.encrypted ? [] : reading.errors))],
  };
}

function withChanges(tree: Tree, changes: ReadonlyMap<string, Buffer>): Tree {
  return {
    noun: tree.noun,
    list: (folder) => tree.list(folder),
    linkTarget: (link) => tree.linkTarget(link),
    read: async (files) =>
      (await tree.read(files)).map((content, index) => changes.get(files[index] as string) ?? content),
  };
}

function differences(before: Reading, after: Reading): string[] {
  if (after.errors.length > before.errors.length) return after.errors.map((error) => `once converted, ${error}`);
  const lacking = (wanted: Declaration[], present: Declaration[], verb: string): string[] => {
    const byId = new Map<string, Declaration[]>();
    for (const each of present)
      byId.set(idOf(refOf(each.manifest)), [...(byId.get(idOf(refOf(each.manifest))) ?? []), each]);
    return wanted
      .filter(({ manifest }) => !byId.get(idOf(refOf(manifest)))?.some((other) => sameJson(other.manifest, manifest)))
      .map((each) => errorAt(each, `once converted, ${describeRef(refOf(each.manifest))} would ${verb}`));
  };
  const lost = lacking(
    before.declarations,
    after.declarations,
    "differ or be left out; see that a kustomization lists it, and that its patches are converted with it",
  );
  return lost.length > 0 ? lost : lacking(after.declarations, before.declarations, "be declared, which it is not now");
}

/** The bytes keep their kind of line ending. */
function encoded(text: string, before: Buffer): Buffer {
  return Buffer.from(before.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
}

export async function conversionOf(scope: Scope): Promise<Conversion> {
  const { tree, start, shown } = scope;
  const isWithin = (file: string): boolean => start === "" || file === start || file.startsWith(`${start}/`);
  const changes = new Map<string, Buffer>();
  const own = await readAt(scope, start);
  if (own.errors.length > 0) return { changes, left: [], objects: 0, errors: own.errors };

  // An overlay anywhere in the tree may build on what is converted, and must give what it gave.
  const { kustomized = [] } = await findFiles(tree, "", shown);
  const before = new Map([[start, own]]);
  for (const folder of kustomized) before.set(folder, before.get(folder) ?? (await readAt(scope, folder)));
  const references = [...before.values()].flatMap(({ declarations }) =>
    declarations.flatMap(({ manifest }) => referencesOf(manifest)),
  );
  const secrets = new Set(references.flatMap(({ kind, name }) => (kind === "Secret" ? name : [])));

  const rewrites = new Map<string, Rewrite>();
  const patches = new Map<string, Rewrite>();
  const resources = resourceRewrite(secrets);
  const seen = new Map<string, Buffer>();
  for (const folder of [...before.keys()].filter(isWithin)) {
    const { files, inputs = [], recipes } = await findFiles(tree, folder, shown);
    for (const file of files) if (!isNativeOnly(recipes?.get(file)?.[0])) rewrites.set(file, resources);
    for (const file of inputs.filter((each) => KUSTOMIZATION_NAMES.some((name) => `/${each}`.endsWith(`/${name}`)))) {
      const [bytes] = (await tree.read([file])) as [Buffer];
      const { text, patchFiles } = convertKustomization(bytes, secrets);
      if (text !== undefined && isWithin(file)) changes.set(file, encoded(text, bytes));
      for (const [written, rewrite] of patchFiles) {
        const entry = await resolvePath(tree, `${folderOf(file)}/${written}`);
        if (typeof entry !== "string") patches.set(entry.path, rewrite);
      }
    }
  }
  const { files, inputs = [], omissions } = await findFiles(tree, start, shown);
  const unlisted = omissions?.unlisted ?? [];
  const candidates = [...new Set([...files, ...inputs, ...unlisted, ...rewrites.keys(), ...patches.keys()])].filter(
    isWithin,
  );
  (await tree.read(candidates)).forEach((bytes, index) => {
    const file = candidates[index] as string;
    if (!Buffer.isBuffer(bytes)) return;
    const rewrite = patches.get(file) ?? rewrites.get(file);
    const text = rewrite && rewritten(bytes, rewrite);
    if (text !== undefined) changes.set(file, encoded(text, bytes));
    seen.set(file, changes.get(file) ?? bytes);
  });

  const errors = new Set<string>();
  const converted = { ...scope, tree: withChanges(tree, changes) };
  for (const [folder, reading] of before)
    for (const error of differences(reading, await readAt(converted, folder))) errors.add(error);
  const left = [...seen].flatMap(([file, bytes]) => (MENTIONS_IRONCORE.test(bytes.toString()) ? file : []));
  return { changes, left, objects: own.declarations.length, errors: [...errors] };
}
