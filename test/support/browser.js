// The real Chromium on the PATH, or the one that CHROMIUM names. Benchmarks and scripts load this file too.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Playwright turns background networking off, and the resolver's rule stops whatever is left. */
const FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];

export function launchBrowser() {
  const executablePath = process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: FLAGS });
}
