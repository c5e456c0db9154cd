// Refuses JSON that would take far more memory to parse or check than its bytes suggest.
import { ApiError } from "../resources/api.ts";
import { BODY_BYTES, DEEPEST_JSON, VALUES_IN_OBJECT } from "./limits.ts";

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_MAPPING, CLOSE_MAPPING] = Buffer.from('"\\,[]{}');

/** Looks at the text before it is parsed. Text that is no JSON is left to the parser. */
export function oversizeOfJson(text: string, mostValues: number): ApiError | undefined {
  let depth = 0;
  let values = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) inString = !inString;
    else if (inString) at += code === BACKSLASH ? 1 : 0;
    else if (code === CLOSE_LIST || code === CLOSE_MAPPING) depth--;
    else if (code === COMMA || code === OPEN_LIST || code === OPEN_MAPPING) {
      if (code !== COMMA && ++depth > DEEPEST_JSON)
        return new ApiError("BadRequest", `the body is nested deeper than the limit of ${DEEPEST_JSON}`);
      if (++values > mostValues)
        return new ApiError("RequestEntityTooLarge", `the body is over the limit of ${mostValues} values`);
    }
  }
  return undefined;
}

/** An item of `apply`, or what patches add up to, may be no larger than an object that is sent by itself. */
export function oversizeOfObject(document: unknown): string | undefined {
  let values = 0;
  let characters = 0;
  function fits(value: unknown): boolean {
    if (typeof value === "string") characters += value.length;
    if (++values > VALUES_IN_OBJECT || characters > BODY_BYTES) return false;
    if (typeof value !== "object" || value === null) return true;
    if (Array.isArray(value)) return value.every(fits);
    for (const key in value) {
      characters += key.length;
      if (!fits((value as Record<string, unknown>)[key])) return false;
    }
    return true;
  }
  return fits(document) ? undefined : `is over the limit of 2 MiB or ${VALUES_IN_OBJECT} values for an object`;
}
