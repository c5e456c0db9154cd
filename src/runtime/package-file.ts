import { createRequire } from "node:module";
import path from "node:path";

/** The absolute path of a file that ships in the package, such as `dist/sqlite.worker.js` or `templates`. */
export function packageFile(relativePath: string): string {
  return path.join(path.dirname(createRequire(import.meta.url).resolve("#root/package.json")), relativePath);
}
