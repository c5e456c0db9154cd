// The fields of a Source that concern tags, signatures and the service that hosts its repository.
import validRange from "semver/ranges/valid.js";
import * as z from "zod";
import { field, reference, shortName, word } from "../field.ts";
import { webhookUrl } from "./alert.ts";

export const OPENPGP_KEY = /^\s*-----BEGIN PGP PUBLIC KEY BLOCK-----/;
/** One line of an authorized_keys file without options. The group leaves out its comment. */
export const SSH_KEY = /^\s*((?:ssh|ecdsa|sk)-[-\w@.]+ AAAA[\w+/]+=*)(?: [^\r\n]*)?\s*$/;

const publicKey = z
  .string()
  .max(2 ** 18)
  .refine(
    (key) => (OPENPGP_KEY.test(key) || SSH_KEY.test(key)) && !key.includes("PRIVATE KEY"),
    "must be one SSH public key, or what gpg --armor --export prints",
  );

const apiUrl = z
  .string()
  .max(2048)
  .refine(
    (url) => webhookUrl(url) !== undefined && !/[@?#\s]/.test(url),
    "must be an https:// URL without a user or query, such as https://git.example/api/v1",
  );

const secretNamespace = field(shortName.default("default"), "Namespace of that Secret.");

export const forgeFields = {
  tag: field(z.string().min(1).max(255).optional(), "Tag to follow, in place of a branch."),
  tagRange: field(
    z
      .string()
      .min(1)
      .max(255)
      .refine((range) => validRange(range) !== null, "must be a range of versions, such as ^1.2 or 1.x")
      .optional(),
    "Follow the highest tag in this range of semantic versions, in place of a branch.",
  ),
  verify: field(
    z
      .strictObject({
        keys: field(z.array(publicKey).min(1).max(256), "SSH public keys, and OpenPGP public keys in armor."),
        signed: field(word("Commit", "Tag").default("Commit"), "What must bear the signature."),
      })
      .optional(),
    "Refuse whatever none of these keys has signed.",
  ),
  webhook: field(
    z
      .strictObject({
        secret: reference("Secret", "Has webhookSecret, which the forge is given too."),
        namespace: secretNamespace,
      })
      .optional(),
    "Take push webhooks from GitHub, GitLab or Gitea at /hooks/NAME.",
  ),
  commitStatus: field(
    z
      .strictObject({
        forge: field(word("github", "gitlab", "gitea"), "Whose API to speak. Forgejo speaks Gitea's."),
        secret: reference("Secret", "Has token, and ca if the forge has a private certificate authority."),
        namespace: secretNamespace,
        api: field(apiUrl.optional(), "Root of the API. Without it, the usual one on the repository's host."),
        repository: field(
          z
            .string()
            .max(512)
            .regex(/^(?!(.*\/)?\.+(\/|$))[-\w.]+(\/[-\w.]+)+$/, "must be OWNER/NAME")
            .optional(),
          "The repository's name there. Without it, the path of its URL.",
        ),
      })
      .optional(),
    "Write each outcome back to the commit.",
  ),
};

type ForgeSpec = z.output<z.ZodObject<typeof forgeFields>> & { folder?: string; branch?: string };

export function checkForgeFields(spec: ForgeSpec, context: z.RefinementCtx): void {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
  const [first, second] = (["branch", "tag", "tagRange"] as const).filter((name) => spec[name] !== undefined);
  if (second) refuse([second], `cannot be set together with ${first}`);
  if (spec.verify?.signed === "Tag" && spec.tag === undefined && spec.tagRange === undefined)
    refuse(["verify", "signed"], "can be Tag only with tag or tagRange");
  for (const name of ["tag", "tagRange", "verify", "commitStatus"] as const)
    if (spec.folder !== undefined && spec[name] !== undefined) refuse([name], "needs a repository, not a folder");
}
