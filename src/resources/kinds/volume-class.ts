import * as z from "zod";
import { bytes, field, shortName } from "../field.ts";
import { defineKind } from "../kind.ts";

export const VolumeClass = defineKind({
  kind: "VolumeClass",
  plural: "volumeclasses",
  shortNames: [],
  namespaced: false,
  description: "Where on a host the disks of volumes lie, and how fast each may be.",
  spec: z.strictObject({
    folder: field(
      shortName.optional(),
      "The name that hosts give a folder with --volume-folder NAME=DIR. Read when a disk is made or moved.",
    ),
    iops: field(z.int().min(1).max(1e9).optional(), "Most reads and writes a second, for each volume."),
    throughput: field(bytes(1024).optional(), "Most bytes read and written a second, for each volume."),
    fixedSize: field(z.boolean().default(false), "Its volumes keep the size that they were made with."),
  }),
  status: z.object({}),
  columns: ({ spec }) => ({ Folder: spec.folder, IOPS: spec.iops, Throughput: spec.throughput }),
});
