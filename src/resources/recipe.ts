// What kustomizations do to a file, as data. They are schemas because `drover plan` sends them.
import * as z from "zod";

export const TARGET_FIELDS = [
  "group",
  "version",
  "kind",
  "name",
  "namespace",
  "labelSelector",
  "annotationSelector",
] as const;

const target = z.partialRecord(z.enum(TARGET_FIELDS), z.string().max(1024));
export type Target = z.output<typeof target>;

const patchStep = z.object({
  /** One document. `indent` is that of a patch which stands inside its kustomization. */
  patch: z.object({ file: z.string(), firstLine: z.int(), indent: z.int(), text: z.string() }),
  target,
  /** Set if the target is the patch's own kind and name, which are then no patterns. */
  isOwn: z.boolean(),
  mayRename: z.boolean(),
});
export type PatchStep = z.output<typeof patchStep>;

const recipe = z.array(
  z.union([
    z.object({ namespace: z.string() }),
    z.object({ labels: z.record(z.string(), z.string()) }),
    z.object({ nativeOnly: z.literal(true) }),
    patchStep,
  ]),
);
/** Innermost first. */
export type Recipe = z.output<typeof recipe>;
export type Step = Recipe[number];

/** As `drover plan` sends them: each recipe once, with the files that it is for. */
export const packedRecipes = z.array(z.tuple([recipe, z.array(z.string())]));
export type PackedRecipes = z.output<typeof packedRecipes>;
