// An Image goes by its name and by its aliases, which are how manifests that name OCI images find one.
import type { ResourceOf } from "../resources/kind.ts";
import { idOf, type Resource, refOf } from "../resources/object.ts";
import { Image } from "../resources/registry.ts";
import { type Change, defineIndex, type View } from "../store/view.ts";

const byAlias = defineIndex(
  Image,
  ({ spec }) => [...new Set(spec.aliases)],
  ({ spec }) => spec,
);

/** The Image, or why there is none to use. */
export function findImage(view: View, name: string): ResourceOf<typeof Image> | string {
  const named = view.get(Image, name);
  if (named) return named;
  const [image, other] = view.find(byAlias, name);
  if (image && other) return `Images ${image.metadata.name} and ${other.metadata.name} both have the alias ${name}`;
  return image ?? `Image ${name} does not exist${/[:/@]/.test(name) ? "; list it under an Image's aliases" : ""}`;
}

/** Every id by which a reference can name the object. */
export function idsOf(object: Resource): string[] {
  const aliases = object.kind === Image.kind ? ((object.spec.aliases ?? []) as string[]) : [];
  return [idOf(refOf(object)), ...aliases.map((name) => idOf({ kind: Image.kind, name }))];
}

export function idsIn({ before, after }: Change<Resource>): Set<string> {
  return new Set([before, after].flatMap((object) => (object ? idsOf(object) : [])));
}
