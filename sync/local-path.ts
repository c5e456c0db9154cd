import { realpath } from "node:fs/promises";
import path from "node:path";

function isWithin(allowed: string, location: string): boolean {
  return location === allowed || location.startsWith(path.join(allowed, path.sep));
}

/**
 * The real path of a location on the server, if a flag of serve allows it. Links are resolved at each look,
 * so that one cannot be pointed elsewhere later.
 */
export async function allowedPath(location: string, localPaths: string[]): Promise<string> {
  if (!path.isAbsolute(location)) throw new Error("a path on the server must be absolute");
  const real = await realpath(location).catch(() => undefined);
  const roots = await Promise.all(localPaths.map((allowed) => realpath(allowed).catch(() => allowed)));
  // The same answer is given whether or not something forbidden exists.
  if (!(real ? roots : localPaths).some((allowed) => isWithin(allowed, real ?? path.resolve(location)))) {
    throw new Error(`${location} is not among the local paths that the flags of drover serve allow`);
  }
  if (!real) throw new Error(`${location} does not exist or cannot be opened`);
  return real;
}
