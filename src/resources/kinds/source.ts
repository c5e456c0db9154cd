import * as z from "zod";
import { shortened } from "../../runtime/text.ts";
import { duration, exactlyOne, field, reference, shortName, word } from "../field.ts";
import { freezeWindow } from "../freeze.ts";
import { shortHash } from "../history.ts";
import { defineKind } from "../kind.ts";
import { conditionOf, isReady, type Resource } from "../object.ts";
import { checkForgeFields, forgeFields } from "./source-forge.ts";

/** One that does not exist allows nothing, and the refusal lists it. */
const kindName = z
  .string()
  .max(63)
  .regex(/^[A-Z][A-Za-z]*$/, "must be a kind as manifests spell it, such as Machine");

const hold = z.object({
  revision: field(z.string(), "The commit that waits."),
  reasons: field(z.array(z.string()), "Why it waits."),
  effects: field(z.array(z.string()), "What it would do to machines and disks; the first 100."),
  effectCount: field(z.number(), "How many such effects there are."),
  digest: field(z.string(), "Identifies the commit and its effects. An approval names it."),
  approved: field(z.boolean().optional(), "Set by drover approve."),
  approvedBy: field(z.string().optional(), "Who approved it."),
  freeze: field(
    z
      .object({
        until: field(z.string().optional(), "When it ends, if an end is in sight."),
        reason: field(z.string().optional(), "As its window gives it."),
      })
      .optional(),
    "Set if the commit waits for the end of a freeze.",
  ),
});

const LONGEST_MESSAGE_CELL = 100;

/** The first cause only: all of them are in the status, and in what `drover sync` prints. */
function messageCell(source: Resource<unknown, { errors?: string[] }>): string | undefined {
  const ready = conditionOf(source, "Ready");
  if (!ready || (isReady(source) && ready.reason === "Applied")) return undefined;
  const [line = ""] = ready.message.split("\n", 1);
  const more = ready.reason === "Refused" ? (source.status.errors?.length ?? 1) - 1 : 0;
  const cell = shortened(line, LONGEST_MESSAGE_CELL);
  return more > 0 ? `${cell} (and ${more} more)` : cell;
}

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
      decryption: field(
        z
          .strictObject({
            secret: reference("Secret", "Has age identities, under any key."),
            namespace: field(shortName.default("default"), "Namespace of that Secret."),
          })
          .optional(),
        "What opens SOPS files. Without it, a trusted source uses the key of serve --age-key.",
      ),
      namespaces: field(z.array(shortName).min(1).max(1000).optional(), "The only namespaces that it may write in."),
      kinds: field(
        z.array(kindName).min(1).max(100).optional(),
        "The only kinds that it may write. With namespaces set, a kind without a namespace must be named here.",
      ),
      freezes: field(z.array(freezeWindow).max(32).default([]), "Times in which commits wait."),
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
    hold: field(hold.optional(), "Set while a commit waits for drover approve, or for the end of a freeze."),
    rollback: field(
      z
        .object({
          revision: field(z.string(), "The commit that is pinned."),
          path: field(z.string(), "The subfolder that was read from it."),
          since: field(z.string(), "When it last came into force. Disks that were trashed since then come back."),
          pinnedAt: field(z.string(), "When it was pinned."),
          by: field(z.string(), "Who pinned it."),
        })
        .optional(),
      "Set by drover rollback. No other commit is taken until drover resume.",
    ),
  }),
  privileged: () => true,
  columns: (source) => ({
    Location: source.spec.url ?? source.spec.folder,
    Revision: shortHash(source.status.revision),
    Objects: source.status.objects,
    Ready: conditionOf(source, "Ready")?.status,
    Message: messageCell(source),
  }),
});
