// Works out which Source a path belongs to, and where in that source it lies.
import { existsSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import type { Client } from "../../client/client.ts";
import { repositoryAround } from "../../manifests/local-folder.ts";
import type { ResourceOf } from "../../resources/kind.ts";
import type { SourceInventory } from "../../resources/plan.ts";
import { Source } from "../../resources/registry.ts";
import { Checkout } from "./checkout.ts";

type SourceObject = ResourceOf<typeof Source>;

export interface Location {
  source: SourceObject;
  inventory: SourceInventory;
  /** The folder that files are read below, and the checkout if it is one. */
  root: string;
  checkout?: Checkout;
  /** The manifests' folder below the root. */
  start: string;
  /** What the source calls the root: "" unless the root is a copy of its subfolder alone. */
  prefix: string;
  /** The paths asked about, if they are less than the whole source. */
  only?: string[];
  /** The folder is no known copy of the source, and is only taken for one. */
  isGuess?: boolean;
}

export function isWithin(folder: string, file: string): boolean {
  return folder === "" || file === folder || file.startsWith(`${folder}/`);
}

function subfolderOf({ spec }: SourceObject): string {
  return path.posix.normalize(`/${spec.path ?? ""}/`).slice(1, -1);
}

interface Candidate {
  source: SourceObject;
  inventory: SourceInventory;
}

/** A checkout is a copy of the sources whose commits it has. A shallow one has none, and is known by its files' names. */
async function copiedIn(checkout: Checkout, candidates: Candidate[]): Promise<Candidate[]> {
  const inGit = candidates.filter(({ source }) => source.spec.url !== undefined);
  const alike = inGit.filter(({ inventory }) =>
    inventory.files.some(([name]) => existsSync(path.join(checkout.root, name))),
  );
  if (inGit.length === 1 && alike.length === 1) return alike;
  const hasCommit = await Promise.all(inGit.map(({ inventory }) => checkout.has(inventory.revision)));
  return hasCommit.includes(true) ? inGit.filter((_, index) => hasCommit[index]) : alike;
}

/** Undefined if the paths are not among what the source reads. */
function placeIn(candidate: Candidate, root: string, paths: string[], checkout?: Checkout): Location | undefined {
  const parts = paths.map((each) => path.relative(root, each));
  if (parts.some((part) => isWithin("..", part))) return undefined;
  const start = subfolderOf(candidate.source);
  const whole = { ...candidate, root, checkout, start, prefix: "" };
  if (parts.some((part) => isWithin(part, start))) return whole;
  return parts.every((part) => isWithin(start, part)) ? { ...whole, only: parts } : undefined;
}

/** A folder that is no known copy stands for the whole source: for its root if it has the subfolder, or else for that. */
function standIn(candidate: Candidate, root: string, around?: Checkout): Location {
  const subfolder = subfolderOf(candidate.source);
  const isRoot = existsSync(path.join(root, subfolder));
  const checkout = around?.root === root && candidate.source.spec.url !== undefined ? around : undefined;
  return { ...candidate, root, checkout, start: isRoot ? subfolder : "", prefix: isRoot ? "" : subfolder };
}

/** The Sources that the paths are part of, the likeliest first. `named` is the user's choice of one. */
export async function locate(client: Client, given: string[], named: string | undefined): Promise<Location[]> {
  if (!given.every((each) => existsSync(each))) return [];
  const paths = given.map((each) => realpathSync(each));
  const [first = ""] = paths;
  const repository = repositoryAround(first);
  const checkout = repository === undefined ? undefined : new Checkout(repository);
  const sources = named === undefined ? (await client.list(Source)).items : [await client.get(Source, { name: named })];
  const candidates = await Promise.all(
    sources.map(async (source) => ({ source, inventory: await client.inventory(source.metadata.name) })),
  );
  const preferred = candidates.find(({ source }) => source.metadata.name === (named ?? "default"));
  const copied = checkout ? await copiedIn(checkout, candidates) : [];
  const places = [...new Set([...(preferred ? [preferred] : []), ...candidates])].flatMap((candidate) => {
    const { folder } = candidate.source.spec;
    if (checkout && copied.includes(candidate)) return placeIn(candidate, checkout.root, paths, checkout) ?? [];
    return (folder !== undefined && existsSync(folder) && placeIn(candidate, realpathSync(folder), paths)) || [];
  });
  if (places.length > 0 || !preferred || paths.length > 1 || !statSync(first).isDirectory()) return places;
  // Another folder of a source's own repository is not a new version of that source, unless the user says so.
  return copied.length > 0 && named === undefined
    ? []
    : [{ ...standIn(preferred, first, checkout), isGuess: named === undefined }];
}
