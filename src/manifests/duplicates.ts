import { describeRef, idOf, refOf } from "../resources/object.ts";
import type { Declaration } from "./parse.ts";
import { describePlace, errorAt } from "./place.ts";

/** An error, naming both places, for each object that is declared a second time. */
export function duplicatesIn(declarations: Declaration[]): string[] {
  const firsts = new Map<string, Declaration>();
  return declarations.flatMap((declaration) => {
    const ref = refOf(declaration.manifest);
    const first = firsts.get(idOf(ref));
    if (first) return errorAt(declaration, `${describeRef(ref)}: duplicate; also declared at ${describePlace(first)}`);
    firsts.set(idOf(ref), declaration);
    return [];
  });
}
