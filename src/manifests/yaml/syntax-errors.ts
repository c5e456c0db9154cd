import type { YAMLException } from "js-yaml";
import type { ErrorCode, YAMLError } from "yaml";
import { DEEPEST_NESTING } from "../limits.ts";

export const TOO_DEEP = `is nested more than ${DEEPEST_NESTING} levels deep`;

const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "unknown escape in double quotes; use single quotes or double the backslash",
  BAD_INDENT: "wrong indentation, or a bracket that is not closed",
  BAD_SCALAR_START: "a value that starts with this character needs quotes",
  BLOCK_AS_IMPLICIT_KEY: "wrong indentation, or a value with ': ' that needs quotes",
  BLOCK_IN_FLOW: "an indented block cannot stand inside brackets; is a comma missing?",
  KEY_OVER_1024_CHARS: "a key is longer than 1024 characters",
  MISSING_CHAR: "a closing quote or bracket, a comma, a colon or a space is missing",
  MULTILINE_IMPLICIT_KEY: "a key runs over several lines; is a colon, or the space after it, missing?",
  NON_STRING_KEY: "a key must be text",
  TAB_AS_INDENT: "tabs cannot indent; use spaces",
  UNEXPECTED_TOKEN: "unexpected text; check the indentation, commas and brackets",
};

/** Whether the slower parser may accept what the faster has refused. */
export function isForgivable({ reason }: YAMLException): boolean {
  return /^deficient indentation|non-printable|valid JSON character/.test(reason);
}

/** Only the reasons that are about tags quote the file. */
export function describeException({ reason }: YAMLException): string {
  if (reason.includes("maxDepth")) return TOO_DEEP;
  return `invalid YAML: ${reason.includes("tag") ? "a malformed tag" : reason}`;
}

/** The library's own messages can quote the file, which may hold secrets, so only their code is used. */
export function describeSyntaxError({ code }: YAMLError): string {
  return `invalid YAML: ${CAUSES[code] ?? code.toLowerCase().replaceAll("_", " ")}`;
}
