// Lays the provider out as a filesystem mirror. It writes only below drover's own address, and no CLI configuration.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import packageJson from "../../../package.json" with { type: "json" };
import { PROVIDER_NAME, PROVIDER_SOURCE } from "../../resources/terraform-names.ts";
import { packageFile } from "../../runtime/package-file.ts";
import { print, shellWord } from "../terminal.ts";

const { version } = packageJson;

/** Where Go's name for a processor differs from Node's. */
const GO_ARCHITECTURES: Record<string, string> = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };

/**
 * Terraform records a hash of the platform's folder in the lock file. That folder holds only these lines, which are
 * the same on every host and in every build, so a committed lock file fits them all. `..` is resolved after links.
 */
const ENTRY = `#!/bin/sh
exec "\${0%/*}/../launch" "$@"
`;

/** The Node that runs drover is known to be new enough. Once it has gone, the one on the PATH is the best guess. */
const LAUNCH = `#!/bin/sh
node=${shellWord(process.execPath)}
[ -x "$node" ] || node=node
exec "$node" "$(CDPATH= cd -P "\${0%/*}" && pwd)/provider.cjs" "$@"
`;

/** A provider that is running keeps the file that it opened. */
function replaceFile(file: string, content: string | Buffer, mode: number): void {
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, content, { mode });
  renameSync(draft, file);
}

function layOut(mirror: string): void {
  const folder = path.join(mirror, PROVIDER_SOURCE, version);
  const platform = path.join(folder, `${process.platform}_${GO_ARCHITECTURES[process.arch] ?? process.arch}`);
  const bundle = readFileSync(packageFile("dist/provider.cjs"));
  mkdirSync(platform, { recursive: true });
  replaceFile(path.join(folder, "provider.cjs"), bundle, 0o644);
  replaceFile(path.join(folder, "launch"), LAUNCH, 0o755);
  replaceFile(path.join(platform, `terraform-provider-${PROVIDER_NAME}_v${version}`), ENTRY, 0o755);
}

export function installProvider(options: { mirror?: string }): void {
  const implied = path.join(homedir(), ".terraform.d", "plugins");
  const mirror = path.resolve(options.mirror ?? implied);
  layOut(mirror);
  const advice =
    mirror === implied
      ? "terraform and tofu look there by themselves, unless your CLI configuration has a provider_installation block.\nIf it has one, merge this into it:"
      : "Put this in your CLI configuration (~/.terraformrc or ~/.tofurc), or merge it into the block that is there.\nSuch a block turns off the search of ~/.terraform.d/plugins: add a filesystem_mirror for any providers kept there.";
  print(`Installed ${PROVIDER_SOURCE} ${version} in ${mirror}

Put this in your configuration:

terraform {
  required_providers {
    ${PROVIDER_NAME} = { source = "${PROVIDER_SOURCE}" }
  }
}

${advice}

provider_installation {
  filesystem_mirror {
    path    = ${JSON.stringify(mirror)}
    include = ["${PROVIDER_SOURCE}"]
  }
  direct {
    exclude = ["${PROVIDER_SOURCE}"]
  }
}`);
}
