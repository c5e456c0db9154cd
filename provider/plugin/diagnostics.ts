import { messageOf } from "../../src/runtime/log.ts";
import type { Diagnostic, Path } from "./messages.ts";

export function error(summary: string, detail: string, path?: Path): Diagnostic {
  return { severity: "error", summary, detail, path };
}

export function warning(summary: string, detail: string, path?: Path): Diagnostic {
  return { severity: "warning", summary, detail, path };
}

/** An error that is already put in Terraform's terms. */
export class Failure extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(...diagnostics: Diagnostic[]) {
    super(diagnostics[0]?.summary);
    this.diagnostics = diagnostics;
  }
}

export function diagnosticsOf(thrown: unknown, summary: string = "The drover provider failed"): Diagnostic[] {
  return thrown instanceof Failure ? thrown.diagnostics : [error(summary, messageOf(thrown))];
}
