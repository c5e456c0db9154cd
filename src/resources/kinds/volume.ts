import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { bytes, type FieldTraits, field, objectName } from "../field.ts";
import { defineKind, type FieldProblem } from "../kind.ts";
import { formatBytes, MIB } from "../quantity.ts";
import { imageName } from "./image.ts";

export const volumeSize = field(bytes(MIB), "Size of the disk. It can grow while in use, and never shrinks.");

export const volumeClass = field(objectName.optional(), "Class that sets the disk's folder and limits.", {
  refers: "VolumeClass",
});

export function volumeImage(traits: FieldTraits): z.ZodOptional<z.ZodString> {
  return field(imageName.optional(), "Image whose disk the volume starts as a copy of.", {
    ...traits,
    refers: "Image",
  });
}

export function checkGrowth(path: FieldProblem["path"], before?: number, after?: number): FieldProblem[] {
  if (before === undefined || after === undefined || after >= before) return [];
  return [{ path, message: `cannot shrink from ${formatBytes(before)} to ${formatBytes(after)}` }];
}

export const Volume = defineKind({
  kind: "Volume",
  plural: "volumes",
  shortNames: ["vol"],
  namespaced: true,
  description: "A disk, for one machine at a time. It is made where its first machine runs.",
  spec: z.strictObject({
    size: volumeSize,
    class: volumeClass,
    image: volumeImage({ change: "immutable" }),
    protect: field(z.boolean().default(false), "Refuses deletion by anyone."),
  }),
  status: z.object({
    pool: field(z.string().optional(), "Pool that holds the disk."),
    machine: field(z.string().optional(), "Machine that holds the volume."),
  }),
  columns: (volume) => ({
    Size: volume.spec.size,
    Pool: volume.status.pool,
    Machine: volume.status.machine,
    ...readyColumns(volume),
  }),
  checkChange: (before, after) => checkGrowth(["size"], before.size, after.size),
});
