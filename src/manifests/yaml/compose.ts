// Text to trees. js-yaml reads nearly all of it. `yaml` is ten times as slow, but gives better errors, places every
// kind of node and forgives a closing bracket that is not indented, so it is asked about whatever is not ordinary.
import { YAMLException } from "js-yaml";
import { MIB } from "../../resources/quantity.ts";
import { MOST_SIGNS } from "../limits.ts";
import { composeOrdinary } from "./compose-ordinary.ts";
import { composeThoroughly } from "./compose-thoroughly.ts";
import type { Composed } from "./nodes.ts";
import { describeException, isForgivable } from "./syntax-errors.ts";

/** Past this, a better message is not worth seconds of waiting. */
const LONGEST_TO_EXPLAIN = MIB / 4;

/** Each stands for two nodes at most, so counting them bounds the parser's memory before it starts. */
function offsetOfExcessSign(text: string): number | undefined {
  if (text.length <= MOST_SIGNS) return undefined;
  const sign = /[,:[{]|[-?]\s/g;
  for (let count = 0; sign.test(text); ) if (++count > MOST_SIGNS) return sign.lastIndex - 1;
  return undefined;
}

export function composeDocuments(text: string): Iterable<Composed> {
  const excess = offsetOfExcessSign(text);
  if (excess !== undefined)
    return [{ offset: excess, cause: `the document has over ${MOST_SIGNS} commas, colons, dashes and brackets` }];
  try {
    return composeOrdinary(text) ?? composeThoroughly(text);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (text.length <= LONGEST_TO_EXPLAIN || isForgivable(error)) return composeThoroughly(text);
    return [{ offset: error.mark?.position ?? 0, cause: describeException(error) }];
  }
}
