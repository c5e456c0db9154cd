import * as z from "zod";
import { readyColumns } from "../columns.ts";
import { duration, exactlyOne, field, reference, shortName, word } from "../field.ts";
import { defineKind } from "../kind.ts";
import { checkForgeFields, forgeFields } from "./source-forge.ts";

const hold = z.object({
  revision: field(z.string(), "The commit that waits."),
  reasons: field(z.array(z.string()), "Why it waits."),
  effects: field(z.array(z.string()), "What it would do to machines and disks; the first 100."),
  effectCount: field(z.number(), "How many such effects there are."),
  digest: field(z.string(), "Identifies the commit and its effects. An approval names it."),
  approved: field(z.boolean().optional(), "Set by drover approve."),
});

export const Source = defineKind({
  kind: "Source",
  plural: "sources",
  shortNames: ["src"],
  namespaced: false,
  description: "A Git repository or a folder whose manifests drover keeps in force.",
  spec: z
    .strictObject({
      url: field(
        z
          .string()
          .min(1)
          .max(2048)
          .refine(
            (url) => !/^(https?:\/\/|\w+:\/\/[^/@]*:)[^/]*@/i.test(url.trim()),
            "must not hold a user or password; use credentials",
          )
          .optional(),
        "An HTTPS or SSH repository, or a local one that a flag of serve allows.",
      ),
      folder: field(z.string().min(1).optional(), "A plain folder on the server that a flag of serve allows."),
      branch: field(z.string().min(1).max(255).optional(), "Branch to follow. Without it, the repository's default."),
      path: field(z.string().max(1024).default(""), "Subfolder that holds the manifests."),
      interval: field(duration(100).prefault("30s"), "How often to look for new commits."),
      credentials: field(
        z
          .strictObject({
            secret: reference("Secret", "Has username, password and ca for HTTPS, or identity and knownHosts for SSH."),
            namespace: field(shortName.default("default"), "Namespace of that Secret."),
          })
          .optional(),
        "How to sign in to the repository.",
      ),
      ...forgeFields,
      drift: field(word("Heal", "Report").default("Heal"), "Whether a forced change is undone or left in place."),
      trusted: field(z.boolean().default(false), "May declare what reaches into a host, such as pools and sources."),
    })
    .refine(...exactlyOne("url", "folder"))
    .superRefine(checkForgeFields),
  status: z.object({
    revision: field(z.string().optional(), "Full hash of the commit in force."),
    attemptedRevision: field(z.string().optional(), "The last commit judged."),
    tag: field(z.string().optional(), "The tag of the commit in force, if the source follows tags."),
    defaultBranch: field(
      z.object({ url: field(z.string(), "The repository."), name: field(z.string(), "The branch.") }).optional(),
      "The branch that is followed while the spec names none.",
    ),
    objects: field(z.number().optional(), "Objects declared by the commit in force."),
    skipped: field(z.number().optional(), "Documents in it that belong to other tools."),
    errors: field(z.array(z.string()).optional(), "Why the last commit was refused; the first 100."),
    hold: field(hold.optional(), "Set while a commit waits for drover approve."),
  }),
  privileged: () => true,
  columns: (source) => ({
    Location: source.spec.url ?? source.spec.folder,
    Revision: source.status.revision?.slice(0, 12),
    Objects: source.status.objects,
    ...readyColumns(source),
  }),
});
