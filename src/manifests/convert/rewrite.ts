// Rewrites the documents of a text that need it, and leaves every other line as it is.
import { type Node, parseDocument, type ToStringOptions } from "yaml";
import type { Origin } from "../ironcore/rules.ts";
import { documentsIn } from "../kustomize/documents.ts";
import { sectionsOf } from "../sections.ts";
import { carryOver } from "./comments.ts";

export interface Rewritten {
  value: unknown;
  origins: Origin[];
}

/** Returns undefined for a document that stays. */
export type Rewrite = (value: unknown) => Rewritten | undefined;

export function layoutOf(text: string): ToStringOptions {
  return { lineWidth: 0, indentSeq: !/^( *)[\w.-]+:\n\1- /m.test(text), flowCollectionPadding: !/[[{]\w/.test(text) };
}

function rewrittenSection(text: string, rewrite: Rewrite): string {
  const [found, another] = documentsIn({ file: "", firstLine: 1, text }, []);
  const result = found && !another && rewrite(found.value);
  if (!result) return text;
  const [, marker, json] = /^(---\n)?\s*([{[]\s*["{].*)/s.exec(text) ?? [];
  if (json && !text.includes("#")) return `${marker ?? ""}${JSON.stringify(result.value, null, 2)}\n`;
  const document = parseDocument(text, { uniqueKeys: false });
  const native = document.createNode(result.value, { aliasDuplicateObjects: false });
  carryOver(document, document.contents as Node, native, result.origins);
  Object.assign(document, { contents: native });
  return document.toString(layoutOf(text));
}

/** Undefined if nothing changes. A file that SOPS has encrypted never does, since its MAC covers its fields. */
export function rewritten(bytes: Buffer, rewrite: Rewrite): string | undefined {
  const sections = [...sectionsOf("", bytes, [])];
  const texts = sections.map(({ text, encrypted }) => (encrypted ? text : rewrittenSection(text, rewrite)));
  return texts.some((text, index) => text !== sections[index]?.text) ? texts.join("") : undefined;
}
