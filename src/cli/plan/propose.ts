// Offers the server the files of a commit that has not been made. Only those that differ from the source's are sent.

import { hash } from "node:crypto";
import path from "node:path";
import { CommitTree } from "../../../sync/git/commit-tree.ts";
import type { Client } from "../../client/client.ts";
import { type FoundFiles, findFiles } from "../../manifests/find-files.ts";
import { FolderTree } from "../../manifests/folder-tree.ts";
import { packRecipes, partsOf, withRecipes } from "../../manifests/kustomize/steps.ts";
import { fileError } from "../../manifests/place.ts";
import type { Content, Tree } from "../../manifests/tree.ts";
import type { Judgement, ProposedCommit } from "../../resources/plan.ts";
import { counted } from "../terminal.ts";
import { blobHash } from "./checkout.ts";
import { isWithin, type Location } from "./locate.ts";
import { refused } from "./report.ts";
import { sameSensitive } from "./same-sensitive.ts";

async function treeAt({ root, checkout, start }: Location, ref: string | undefined): Promise<Tree> {
  if (!checkout) {
    if (ref !== undefined) throw new Error("--ref needs a checkout of the Source's repository");
    return new FolderTree(root);
  }
  if (ref !== undefined) {
    const committed = await checkout.commitTree(ref);
    if (!committed) throw new Error(`${ref} is not a commit in ${root}`);
    return committed;
  }
  const tree = await checkout.workingTree();
  if (tree.isSparse(start)) throw new Error("this checkout is sparse; commit, and plan with --ref HEAD");
  return tree;
}

/** As the source would hash them. */
async function hashesOf(tree: Tree, files: string[], { source, inventory }: Location): Promise<string[]> {
  if (tree instanceof CommitTree) return files.map((file) => tree.hashOf(file));
  const hashOf = (content: Buffer): string =>
    source.spec.url === undefined ? hash("sha256", content) : blobHash(content, inventory.revision ?? "");
  return (await tree.read(files)).map((content) => (Buffer.isBuffer(content) ? hashOf(content) : content.refusal));
}

/** In the source's names for the files, and only of those in force, since no other has anything to lose. */
function layoutOf(
  { start, omissions }: FoundFiles,
  prefix: string,
  inForce: ReadonlyMap<string, unknown>,
  sameBytes: string[],
): ProposedCommit["layout"] {
  const named = (file: string): string => (file === "" ? prefix : path.posix.join(prefix, file));
  const passedOver = Array.from(omissions?.passedOver ?? [], ([file, why]): [string, string[]] => [named(file), why]);
  return {
    start: { ...start, folder: named(start.folder) },
    unlisted: (omissions?.unlisted ?? []).map(named).filter((file) => inForce.has(file)),
    passedOver: passedOver.filter(([file]) => inForce.has(file)),
    sameBytes,
  };
}

/** Undefined if the source would not read the paths asked about, because they are ignored. */
export async function propose(
  client: Client,
  location: Location,
  ref: string | undefined,
): Promise<Judgement | undefined> {
  const { source, inventory, checkout, start, prefix } = location;
  const { name } = source.metadata;
  const hidesHashes = inventory.files.some(([, each]) => each === "");
  const [tree, base] = await Promise.all([
    treeAt(location, ref),
    hidesHashes && inventory.revision ? checkout?.commitTree(inventory.revision) : undefined,
  ]);
  const found = await findFiles(tree, start);
  if (found.errors.length > 0) return refused(found.errors, name);

  const before = base && (await findFiles(base, start));
  const hashIn = (file: string): string | undefined =>
    base?.hashOf(file) && withRecipes(base.hashOf(file), before?.recipes?.get(file));
  const inForce = new Map(inventory.files.map(([file, known]) => [file, known || hashIn(file)]));
  const hashes = await hashesOf(tree, found.files, location);
  const local = new Map(
    found.files.map((file, index) => {
      const recipes = found.recipes?.get(file);
      return [path.posix.join(prefix, file), { file, recipes, hash: withRecipes(hashes[index] as string, recipes) }];
    }),
  );
  const names = [...new Set([...inForce.keys(), ...local.keys()])];
  // What a kustomization or a patch does shows in other files, so a part of such a source stands for all of it.
  const only = location.only?.some((part) => found.inputs?.some((file) => isWithin(part, file)))
    ? undefined
    : location.only;
  if (only?.some((part) => !names.some((file) => isWithin(part, file)))) return undefined;
  const differing = names.filter((file) => !local.has(file) || local.get(file)?.hash !== inForce.get(file));
  /** The files that are taken as they are here, or as removed. All others count as they are in force. */
  const taken = new Set(differing.filter((file) => !only || only.some((part) => isWithin(part, file))));

  const isUnknown = (file: string): boolean => inForce.has(file) && inForce.get(file) === undefined;
  const hasSameBytes = (file: string): boolean =>
    partsOf(local.get(file)?.hash as string).bytes === partsOf(inForce.get(file) ?? "").bytes;

  for (;;) {
    const sent = [...taken].filter((file) => local.has(file));
    const contents = await tree.read(sent.map((file) => local.get(file)?.file as string));
    const unreadable = contents.flatMap((content, index) =>
      Buffer.isBuffer(content) ? [] : fileError(sent[index] as string, content.refusal),
    );
    if (unreadable.length > 0) return refused(unreadable, name);
    const formerly = [...taken].filter((file) => inForce.has(file));
    const kustomized = found.recipes && packRecipes(sent.map((file) => [file, local.get(file)?.recipes]));
    const answer = await client.planCommit(name, {
      base: inventory.revision,
      unchanged: [...inForce.keys()].filter((file) => !taken.has(file)),
      changed: sent.map((file, index) => [file, (contents[index] as Content).toString("base64")]),
      kustomized,
      layout: only ? undefined : layoutOf(found, prefix, inForce, sent.filter(hasSameBytes)),
      sameSensitive:
        base &&
        (await sameSensitive(
          { files: formerly, contents: await base.read(formerly), recipes: before?.recipes },
          { files: sent, contents, recipes: found.recipes },
        )),
    });
    if (!answer.need) {
      const others = differing.filter((file) => !taken.has(file) && !isUnknown(file)).length;
      const note = `Left out: ${counted(others, "other file")} with changes. Plan the whole folder to include them.`;
      return { ...answer, notes: others > 0 ? [...answer.notes, note] : answer.notes };
    }
    if (answer.need.every((file) => taken.has(file))) throw new Error("the server asks for files that are not here");
    for (const file of answer.need) taken.add(file);
  }
}
