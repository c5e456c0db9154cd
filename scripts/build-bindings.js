// Generates the typed cdktf bindings, which the package exports as drover/cdktf, from the provider's schema.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { bundleStandalone } from "./build-provider.js";

const require = createRequire(import.meta.url);

async function generateSources(schema, version, folder) {
  // On loading, this package asks terraform for its version and reports any failure to its makers. Neither is wanted.
  Object.assign(process.env, { CHECKPOINT_DISABLE: "1", TERRAFORM_BINARY_NAME: "true" });
  const { ConstructsMakerProviderTarget, TerraformProviderConstraint } = require("@cdktf/commons");
  const { CodeMaker } = require("codemaker");
  // The package's index also loads the tools for other languages, which are large and not installed.
  const { TerraformProviderGenerator } = require("@cdktf/provider-generator/lib/get/generator/provider-generator");
  const [source] = Object.keys(schema.provider_schemas);
  const code = new CodeMaker();
  new TerraformProviderGenerator(code, { ...schema, provider_versions: { [source]: version } }).generate(
    new ConstructsMakerProviderTarget(new TerraformProviderConstraint(`${source}@${version}`), "typescript"),
  );
  await code.save(folder);
  const sources = path.join(folder, "providers", path.basename(source));
  // The generator exports machine.Machine; this adds plain Machine.
  for (const module of readdirSync(sources, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
    appendFileSync(path.join(sources, "index.ts"), `export * from './${module.name}';\n`);
  }
  return path.join(sources, "index.ts");
}

/** The generator's imports have no file extensions, so its output has to be CommonJS. */
function compile(root, index, outDir) {
  const commonJs = '{ "type": "commonjs" }\n';
  writeFileSync(path.join(path.dirname(index), "package.json"), commonJs);
  const options = "--ignoreConfig --module nodenext --target es2021 --declaration --strict --skipLibCheck".split(" ");
  execFileSync(path.join(root, "node_modules/.bin/tsc"), [...options, "--outDir", outDir, index], { stdio: "inherit" });
  writeFileSync(path.join(outDir, "package.json"), commonJs);
}

export async function buildBindings(root) {
  const cache = path.join(root, ".cache/cdktf-bindings");
  const printer = path.join(cache, "schema-json.cjs");
  await bundleStandalone(root, "provider/generate/schema-json.ts", printer);
  const schemaText = require(printer).providerSchemaJson();
  const { version } = require("../package.json");
  const generator = require("@cdktf/provider-generator/package.json").version;
  const inputs = [schemaText, version, generator, readFileSync(import.meta.filename)].join("\n");
  // Generating takes seconds, and most builds leave the schema as it was.
  const compiled = path.join(cache, createHash("sha256").update(inputs).digest("hex"));
  if (!existsSync(path.join(compiled, "package.json"))) {
    rmSync(cache, { recursive: true });
    compile(root, await generateSources(JSON.parse(schemaText), version, cache), compiled);
  }
  cpSync(compiled, path.join(root, "dist/cdktf"), { recursive: true });
}
