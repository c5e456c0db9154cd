import { createCipheriv, createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { armor, Encrypter, generateIdentity, identityToRecipient } from "age-encryption";
import fc from "fast-check";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { parseSection } from "../../src/manifests/parse-section.ts";
import { sectionsOf } from "../../src/manifests/sections.ts";
import { identitiesIn } from "../../src/manifests/sops/keys.ts";
import { parseEncrypted } from "../../src/manifests/sops/parse-encrypted.ts";
import { Lines } from "../../src/manifests/yaml/lines.ts";
import { toWritten } from "../../src/resources/manifest.ts";
import { bytes, damaged, fuzz, junk, slotsIn, spot, yamlPiece } from "../support/fuzz.js";

const ROOT = path.join(import.meta.dirname, "../..");
const MACHINE = `apiVersion: drover/v1
kind: Machine
metadata: &m
  name: web
  labels: { release: 1.10, "tier": 'front' }
spec:
  class: small
  protect: true
  userData: |
    #cloud-config
  poolSelector: { <<: &z { zone: a } }
  volumes:
    - { name: scratch, ephemeral: { size: 1Gi } }
`;
const POOL = `{"apiVersion":"drover/v1","kind":"MachinePool","metadata":{"name":"p"},"spec":{"driver":"simulated","limits":{"cpu":2}}}\n`;
const job = (text) => ({ file: "a.yaml", firstLine: 1, text });

function readFile(content) {
  const errors = [];
  const parsed = Array.from(sectionsOf("a.yaml", Buffer.from(content), errors), (section) => parseSection(section));
  return {
    declarations: parsed.flatMap(({ declarations }) => declarations),
    errors: errors.concat(parsed.flatMap((each) => each.errors)),
  };
}

function expectPlaced(errors) {
  for (const error of errors) expect(error).toMatch(/^a\.yaml:[1-9]\d*:[1-9]\d*: \P{Cc}+$/u);
}

const file = fc.array(fc.constantFrom(MACHINE, POOL, "", "# note\n"), { maxLength: 3 }).map((all) => all.join("---\n"));

fuzz("a damaged file gives manifests, or errors with a place", 1000, [damaged(file, yamlPiece)], (text) => {
  const { declarations, errors } = readFile(text);
  expectPlaced(errors);
  for (const { manifest } of declarations) expect(JSON.parse(JSON.stringify(manifest))).toEqual(manifest);
});

fuzz("any bytes give sections, or an error with a place", 500, [damaged(file.map(Buffer.from), bytes())], (content) =>
  expectPlaced(readFile(content).errors),
);

fuzz("a file read in sections gives what it gives whole", 300, [damaged(file, yamlPiece, 1)], (text) => {
  const [cut, whole] = [readFile(text), parseSection(job(text))];
  expect(cut.errors.length > 0).toBe(whole.errors.length > 0);
  if (whole.errors.length === 0) expect(cut.declarations).toEqual(whole.declarations);
});

const saved = [fc.constantFrom("\n", "\r\n", "\r"), fc.constantFrom("", "\uFEFF"), fc.constantFrom("8", "le", "be")];
fuzz(
  "line endings and encodings change nothing",
  200,
  [damaged(file, yamlPiece, 1), ...saved],
  (text, end, mark, form) => {
    const content = Buffer.from(mark + text.replaceAll("\n", end), form === "8" ? "utf8" : "utf16le");
    expect(readFile(form === "be" ? content.swap16() : content)).toEqual(readFile(text));
  },
);

/** The objects that the manual, the examples and the templates show. */
const SAMPLES = globSync(["docs/*.md", "{examples,templates}/**/*.yaml"], { cwd: ROOT, absolute: true })
  .sort()
  .flatMap((name) => readFileSync(name, "utf8").split(/^(?:```.*|---)\n/m))
  .flatMap((text) => (/^apiVersion/m.test(text) ? parseSection(job(text)).declarations : []))
  .map(({ manifest }) => toWritten(manifest));

fuzz(
  "any value in any field gives a manifest, or errors with a place",
  1000,
  [spot, spot, junk, fc.boolean()],
  (which, where, value, isListed) => {
    const sample = structuredClone(SAMPLES[which % SAMPLES.length]);
    const document = isListed ? { kind: "List", items: [sample] } : sample;
    const slots = slotsIn(document);
    const { holder, name } = slots[where % slots.length];
    holder[name] = value;
    expectPlaced(readFile(JSON.stringify(document)).errors);
  },
);

const unquoted = fc.stringMatching(/^[-+]?(0x|0o|\.)?[0-9a-fA-F]{1,22}(\.[0-9]{0,4})?(e[-+]?[0-9]{1,3})?$/);
fuzz("an unquoted scalar in a text field stays as written", 500, [unquoted], (text) => {
  const secret = `apiVersion: drover/v1\nkind: Secret\nmetadata: { name: a }\nstringData:\n  pin: ${text}\n`;
  expect(readFile(secret).declarations[0].manifest.spec.stringData.pin).toBe(text);
});

const lined = fc.string({ unit: fc.constantFrom("a", "\n"), maxLength: 30 });
fuzz("an offset has its line and column, in any order", 200, [lined, fc.array(fc.nat(30))], (text, offsets) => {
  const lines = new Lines(text);
  for (const offset of offsets.filter((each) => each <= text.length)) {
    const before = text.slice(0, offset).split("\n");
    expect(lines.at(offset)).toEqual({ line: before.length, column: before.at(-1).length + 1 });
  }
});

const terraform = (value, locals = {}, attribute = "user_data") =>
  JSON.stringify({
    locals: { name: "web", list: [1, { key: "b" }], ...locals },
    resource: {
      drover_machine_class: { small: { name: "small", cpu: 2, memory: "4Gi" } },
      drover_machine: { web: { name: "web", class: "small", [attribute]: value } },
    },
  });
const REFERENCES = ["local.a", "local.name", 'local.list[1]["key"]', "local.list", "drover_machine_class.small.id"];
const STEPS = [".name", ".labels", ".user_data", ".constructor", ".__proto__", ".length", "[0]", "drover_machine.web"];
const template = damaged(
  fc.constantFrom(...REFERENCES).map((reference) => `\${${reference}}`),
  fc.constantFrom(...'$%{}.[]() "', "${", "%{", ...REFERENCES, ...STEPS),
  2,
);
const key = fc.oneof(template, fc.constantFrom("name", "size", "ephemeral", "constructor", "__proto__", "toString"));
const { block } = fc.letrec((tie) => ({
  block: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(template, fc.constantFrom(1, true, null)),
    fc.array(tie("block"), { maxLength: 2 }),
    fc.dictionary(key, tie("block"), { maxKeys: 2 }),
  ),
}));
const attribute = fc.constantFrom("user_data", "name", "namespace", "labels", "volumes", "lifecycle", "provider");

fuzz(
  "any Terraform expression gives a value, or an error with a place",
  1000,
  [block, block, attribute],
  (value, a, name) => expectPlaced(readFile(terraform(value, { a }, name)).errors),
);

const literal = fc.string({ unit: fc.constantFrom(..."a{} .\n", "$a", "%a", "${", "%{"), minLength: 1 });
fuzz("escaped text comes back from Terraform JSON as it was", 200, [literal], (text) => {
  const { declarations } = readFile(terraform(text.replace(/([$%])\{/g, "$1$1{")));
  expect(declarations[1].manifest.spec.userData).toBe(text);
});

/** Written here in sops's format. test/system/sops.test.js reads what the real program writes. */
async function encryptedSecret(identity, values) {
  const dataKey = Buffer.alloc(32, 7);
  const seal = (text, context) => {
    const iv = createHash("sha256").update(context).digest();
    const cipher = createCipheriv("aes-256-gcm", dataKey, iv).setAAD(Buffer.from(context));
    const data = Buffer.concat([cipher.update(text), cipher.final()]);
    const [body, start, tag] = [data, iv, cipher.getAuthTag()].map((part) => part.toString("base64"));
    return `ENC[AES256_GCM,data:${body},iv:${start},tag:${tag},type:str]`;
  };
  const encrypter = new Encrypter();
  encrypter.addRecipient(await identityToRecipient(identity));
  const mac = createHash("sha512").update(`drover/v1Secretdb${Object.values(values).join("")}`);
  const lines = Object.entries(values).map(([name, text]) => `  ${name}: ${seal(text, `stringData:${name}:`)}\n`);
  return `apiVersion: drover/v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n${lines.join("")}sops:
  age:\n    - enc: ${JSON.stringify(armor.encode(await encrypter.encrypt(dataKey)))}
  lastmodified: "then"\n  mac: ${seal(mac.digest("hex").toUpperCase(), "then")}\n`;
}

const CLEAR = { user: "hunter1", password: "hunter2" };
const keys = { identities: [await generateIdentity()], hint: "" };
const encrypted = await encryptedSecret(keys.identities[0], CLEAR);

fuzz(
  "a damaged SOPS file gives its true values or none",
  150,
  [damaged(fc.constant(encrypted), yamlPiece, 2)],
  async (text) => {
    const { declarations, errors } = await parseEncrypted(job(text), keys);
    expectPlaced(errors);
    expect(errors.join()).not.toContain("hunter");
    const isOpened = errors.length === 0 && JSON.stringify(declarations).includes("hunter");
    if (isOpened || text === encrypted) expect(declarations[0].manifest.spec.stringData).toEqual(CLEAR);
  },
);

// Where the time grows with the square of the length, these take minutes.
test.each([" ", "\n", "${", "a.", "1", "#", "\uFEFF", "ENC[AES256_GCM,data:"])(
  "a long run of %j is read at once",
  (run) => {
    const long = run.repeat(400_000 / run.length);
    const texts = [long, terraform(long), terraform(`\${${long}}`), MACHINE.replace("1Gi", `"${long}x"`)];
    for (const text of [...texts, MACHINE.replace("drover/v1", `"${long}!"`), MACHINE.replace("web", `"${long}!"`)])
      expectPlaced(readFile(text).errors);
    expect(identitiesIn(`${long}!`)).toEqual([]);
  },
);
