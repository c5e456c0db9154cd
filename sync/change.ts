// Compares a snapshot with the source's inventory. Only files that differ are read, and only new documents parsed.

import { hash } from "node:crypto";
import { isReleased } from "../src/apply/handover.ts";
import { cutFiles } from "../src/manifests/cut-files.ts";
import { duplicatesIn } from "../src/manifests/duplicates.ts";
import { type Declaration, readSections } from "../src/manifests/parse.ts";
import type { Section } from "../src/manifests/sections.ts";
import type { AgeKeys } from "../src/manifests/sops/keys.ts";
import { idOf, refOf } from "../src/resources/object.ts";
import type { SourceFile } from "../src/resources/records.ts";
import { type Clock, forEachSliced } from "../src/runtime/clock.ts";
import { digestOf } from "../src/runtime/digest.ts";
import { addToGroup } from "../src/runtime/groups.ts";
import { unaskedLosses } from "./kustomize-losses.ts";
import { lockedLosses } from "./locked-secrets.ts";
import type { Listing, Snapshot } from "./origin.ts";

/** Raise this when the same bytes may read differently, so that every file is read again. */
const READER_VERSION = 4;
const BEFORE_KUSTOMIZE = 2;

export interface Declared extends Declaration {
  /** Kept so that a problem found later can be given its line. */
  section: Section;
}

export interface Change {
  declare: Declared[];
  /** Ids that were declared before, and now are nowhere. */
  prune: string[];
  /** The inventory's new and changed records, and those that go. */
  written: SourceFile[];
  removed: SourceFile[];
  /** Totals for the whole source afterwards. */
  objects: number;
  skipped: number;
}

/** `readable` has what is new and valid in spite of the errors. */
export type Comparison =
  | { change: Change; errors?: undefined; readable?: undefined }
  | { change?: undefined; errors: string[]; readable: Declared[] };

export interface Inventory {
  source: string;
  /** All that decides what the source may declare. */
  rights: unknown;
  keys: AgeKeys;
  files: SourceFile[];
  /** The name of the one of them that declares an object. */
  fileDeclaring(id: string): string | undefined;
  /** The snapshot has been in force before, and cannot be amended. */
  isRollback?: boolean;
}

async function idsByFingerprint(clock: Clock, files: SourceFile[]): Promise<Map<string, string[]>> {
  const ids = new Map<string, string[]>();
  await forEachSliced(clock, files, ({ objects, fingerprints }) => {
    for (const [index, id] of objects.entries()) addToGroup(ids, fingerprints[index] as string, id);
  });
  return ids;
}

interface Reading extends Pick<Listing, "errors" | "recipes"> {
  salt: string;
  keys: AgeKeys;
  known: Map<string, string[]>;
}

/** Fills in the records of the files that differ. A section whose fingerprint is known has its ids carried over. */
async function readFiles(
  clock: Clock,
  snapshot: Snapshot,
  records: Map<string, SourceFile>,
  { salt, keys, known, errors, recipes }: Reading,
): Promise<Declared[]> {
  const note = (file: string, id: string, fingerprint: string): void => {
    records.get(file)?.objects.push(id);
    records.get(file)?.fingerprints.push(fingerprint);
  };
  const files = [...records.keys()];
  const fresh: Section[] = [];
  const fingerprints: string[] = [];
  const sections = await cutFiles(clock, { files, contents: await snapshot.read(files), errors, recipes });
  await forEachSliced(clock, sections, (section) => {
    const fingerprint = hash("sha256", salt + (section.variant ?? "") + section.text, "buffer").toString(
      "base64url",
      0,
      12,
    );
    const ids = known.get(fingerprint);
    for (const id of ids ?? []) note(section.file, id, fingerprint);
    if (ids) return;
    fresh.push(section);
    fingerprints.push(fingerprint);
  });

  const declared: Declared[] = [];
  await forEachSliced(clock, (await readSections(clock, fresh, keys)).entries(), ([index, reading]) => {
    const { section, declarations, skipped, locked } = reading;
    for (const error of reading.errors) errors.push(error);
    const record = records.get(section.file) as SourceFile;
    record.skipped += skipped;
    if (locked) record.locked = { tried: digestOf(keys.identities), names: locked.names };
    // Ids alone would not carry over the count of skipped documents.
    const fingerprint = skipped > 0 ? "" : (fingerprints[index] as string);
    for (const declaration of declarations) {
      if (!isReleased(declaration.manifest)) note(section.file, idOf(refOf(declaration.manifest)), fingerprint);
      else record.releases = true;
      declared.push({ ...declaration, section });
    }
  });
  return declared;
}

/** The files that share an object with a changed one, and the ids that the changed ones declare. */
async function findClashes(
  clock: Clock,
  changed: SourceFile[],
  kept: ReadonlySet<string>,
  { fileDeclaring }: Inventory,
): Promise<{ clashing: Set<string>; fileOf: Map<string, string> }> {
  const clashing = new Set<string>();
  const fileOf = new Map<string, string>();
  await forEachSliced(clock, changed, ({ objects, metadata: { name } }) => {
    for (const id of objects) {
      const [other, earlier] = [fileOf.get(id), fileDeclaring(id)];
      if (other !== undefined) clashing.add(other).add(name);
      if (earlier !== undefined && kept.has(earlier)) clashing.add(earlier).add(name);
      fileOf.set(id, name);
    }
  });
  return { clashing, fileOf };
}

/** The inventory keeps no lines, so the files involved are parsed in full to name both places. */
async function describeClashes(
  clock: Clock,
  snapshot: Snapshot,
  files: string[],
  { keys, recipes }: Reading,
): Promise<string[]> {
  const sections = await cutFiles(clock, { files, contents: await snapshot.read(files), errors: [], recipes });
  return duplicatesIn((await readSections(clock, sections, keys)).flatMap(({ declarations }) => declarations));
}

export async function compare(clock: Clock, snapshot: Snapshot, inventory: Inventory): Promise<Comparison> {
  // What a source may declare depends on its rights, so all is judged anew when they change.
  const saltOf = (version: number): string =>
    `${hash("sha256", JSON.stringify([version, inventory.rights]), "base64url").slice(0, 8)}:`;
  const salt = saltOf(READER_VERSION);
  const { keys } = inventory;
  const listing = await snapshot.list();
  const errors = [...listing.errors];
  const { start } = listing;
  const builtAt = start?.isBuilt ? start.folder : undefined;
  const tried = digestOf(keys.identities);
  const isCurrent = (file: SourceFile): boolean =>
    salt + listing.digests.get(file.metadata.name) === file.digest &&
    (!start || file.builtAt === builtAt) &&
    (!file.locked || file.locked.tried === tried);
  const unchanged: SourceFile[] = [];
  const outdated: SourceFile[] = [];
  for (const file of inventory.files) (isCurrent(file) ? unchanged : outdated).push(file);

  const kept = new Set(unchanged.map(({ metadata }) => metadata.name));
  const records = new Map<string, SourceFile>();
  for (const [name, digest] of listing.digests) {
    if (kept.has(name)) continue;
    const metadata = { name, namespace: inventory.source };
    records.set(name, {
      kind: "SourceFile",
      metadata,
      digest: salt + digest,
      objects: [],
      fingerprints: [],
      skipped: 0,
      ...(builtAt !== undefined && { builtAt }),
    });
  }
  const reading = { salt, keys, known: await idsByFingerprint(clock, outdated), errors, recipes: listing.recipes };
  const declare = await readFiles(clock, snapshot, records, reading);

  const written = [...records.values()];
  const { clashing, fileOf } = await findClashes(clock, written, kept, inventory);
  if (clashing.size > 0)
    return {
      errors: errors.concat(await describeClashes(clock, snapshot, [...clashing].sort(), reading)),
      readable: declare,
    };
  if (errors.length > 0) return { errors, readable: declare };
  const released = new Set<string>();
  await forEachSliced(clock, declare, ({ manifest }) => isReleased(manifest) && released.add(idOf(refOf(manifest))));
  const prune: string[] = [];
  await forEachSliced(clock, outdated, ({ objects }) => {
    for (const id of objects) if (!fileOf.has(id) && !released.has(id)) prune.push(id);
  });
  const after = [...unchanged, ...written];
  const losses = lockedLosses(outdated, after, prune, keys.hint).concat(
    inventory.isRollback ? [] : unaskedLosses(listing, { outdated, records, prune, oldSalt: saltOf(BEFORE_KUSTOMIZE) }),
  );
  if (losses.length > 0) return { errors: losses, readable: declare };
  return {
    change: {
      declare,
      prune,
      written,
      removed: outdated.filter(({ metadata }) => !records.has(metadata.name)),
      objects: after.reduce((sum, { objects }) => sum + objects.length, 0),
      skipped: after.reduce((sum, { skipped }) => sum + skipped, 0),
    },
  };
}
