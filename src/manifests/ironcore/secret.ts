import { isFields } from "../yaml/scalars.ts";
import { type Rule, refused, serverWritten, to } from "./rules.ts";

/** The base64 program breaks its output into lines, and Kubernetes takes that. */
const data: Rule = (at, out) => {
  if (!isFields(at.value)) return to("data")(at, out);
  const joined = Object.entries(at.value).map(([key, text]) => [
    key,
    typeof text === "string" ? text.replace(/[\r\n]/g, "") : text,
  ]);
  to("data")({ ...at, value: Object.fromEntries(joined) }, out);
};

export const secretFields: Record<string, Rule> = {
  data,
  stringData: to("stringData"),
  // It only tells Kubernetes which keys to insist on.
  type: serverWritten,
  immutable: refused("a Secret follows its manifest"),
};
