import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { exactlyOne, field, word } from "../field.ts";
import { defineKind } from "../kind.ts";
import { cloudName } from "./cluster.ts";
import { architecture } from "./machine-class.ts";

export function isUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

function isUsable(location: string): boolean {
  if (!isUrl(location)) return !/^\/|:\/\/|\0|(^|\/)\.\.(\/|$)/.test(location);
  const url = URL.parse(location);
  return url !== null && url.username === "" && url.password === "";
}

const location = z
  .string()
  .min(1)
  .max(2048)
  .refine(isUsable, "must be a file within the --images folder, or an http(s) URL without a password");

const sha256 = z
  .string()
  .regex(/^[0-9a-f]{64}$/i, "must be 64 hexadecimal digits")
  .toLowerCase();

export const imageName = z
  .string()
  .max(512)
  .regex(/^[a-z0-9][-\w.:/@+]*$/, "must be the name of an Image or an alias, such as debian or ghcr.io/org/os:1.0");

/** Whether a host can boot it. Otherwise it is only for a cloud. */
export function hasFiles({ disk, kernel }: { disk?: string; kernel?: string }): boolean {
  return disk !== undefined || kernel !== undefined;
}

/** Each file of an image, with the field that holds its checksum. */
export const IMAGE_FILES = { disk: "sha256", kernel: "kernelSha256", initrd: "initrdSha256" } as const;

export const Image = defineKind({
  kind: "Image",
  plural: "images",
  shortNames: [],
  namespaced: false,
  description: "What a machine boots. Editing it affects only machines made afterwards.",
  spec: z
    .strictObject({
      disk: field(location.optional(), "A qcow2 or raw disk: a file in the --images folder, or a URL."),
      sha256: field(sha256.optional(), "Checksum of the disk. A URL needs one."),
      kernel: field(location.optional(), "A kernel to boot directly: a file or a URL."),
      kernelSha256: field(sha256.optional(), "Checksum of the kernel. A URL needs one."),
      initrd: field(location.optional(), "An initial RAM disk for that kernel: a file or a URL."),
      initrdSha256: field(sha256.optional(), "Checksum of the initrd. A URL needs one."),
      cmdline: field(z.string().max(2048).optional(), "Command line for that kernel."),
      architecture: field(architecture.optional(), "Architecture that the pool must have. Without it, any will do."),
      aliases: field(
        z.array(imageName).max(64).optional(),
        "Further names for it, such as those of OCI images. Nothing is fetched from a registry.",
      ),
      huawei: field(
        z
          .strictObject({
            id: field(cloudName.optional(), "Id of an image in the Cluster's region."),
            name: field(z.string().min(1).max(128).optional(), "Name of a public image, or of one of the project's."),
          })
          .refine(...exactlyOne("id", "name"))
          .optional(),
        "What a huawei pool boots in place of these files.",
      ),
      firmware: field(word("BIOS", "UEFI").default("BIOS"), "Firmware that starts the guest."),
    })
    .superRefine((spec, context) => {
      const refuse = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
      if (!hasFiles(spec) && !spec.huawei) refuse([], "needs a disk or a kernel, or huawei for a cloud");
      for (const name of ["initrd", "cmdline"] as const) {
        if (spec[name] !== undefined && spec.kernel === undefined) refuse([name], "needs a kernel");
      }
      for (const name of ["disk", "kernel", "initrd"] as const) {
        const checksum = IMAGE_FILES[name];
        if (isUrl(spec[name] ?? "") && !spec[checksum]) refuse([name], `is a URL, so it needs ${checksum}`);
        if (spec[checksum] && !spec[name]) refuse([checksum], `needs ${name}`);
      }
    }),
  status: z.object({
    digest: field(z.string().optional(), "sha256 of the disk, or of the kernel if there is no disk."),
    progress: field(
      z
        .object({
          bytes: field(z.number(), "Bytes fetched so far."),
          totalBytes: field(z.number().optional(), "Bytes to fetch, if known."),
        })
        .optional(),
      "Set while the image is being fetched.",
    ),
  }),
  privileged: ({ disk, kernel, initrd }) => [disk, kernel, initrd].some((file) => isUrl(file ?? "")),
  columns: (image) => ({
    File: image.spec.disk ?? image.spec.kernel,
    Digest: image.status.digest?.slice(0, "sha256:".length + 12),
    ...readyColumns(image),
  }),
});
