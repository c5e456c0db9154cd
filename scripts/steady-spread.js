// Before Node 22, `{ ...a, b }` gives each result a hidden class of its own when `a` lacks `b`. That takes thirty times
// as long, and slows all code that reads the result. A spread of nothing in front avoids it, and means the same.
import { readFile } from "node:fs/promises";
import { parseSync, Visitor } from "oxc-parser";

export function steadied(file, source) {
  const starts = [];
  new Visitor({
    ObjectExpression({ properties: [first, second] }) {
      if (second && first.type === "SpreadElement") starts.push(first.start);
    },
  }).visit(parseSync(file, source).program);
  return [0, ...starts.sort((a, b) => a - b)]
    .map((start, index) => source.slice(start, starts[index]))
    .join("...undefined, ");
}

export const steadySpread = {
  name: "steady-spread",
  setup(build) {
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: steadied(path, await readFile(path, "utf8")),
      loader: "ts",
    }));
  },
};
