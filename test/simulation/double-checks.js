// Patches that make these shortcuts of the product also take the long way, and compare. See world/shortcuts.js.
export const DOUBLE_CHECKS = [
  {
    name: "rows are never changed in place",
    file: "src/store/state.ts",
    replace: "layer.set(key, after);\n  }",
    by: "layer.set(key, shortcuts.frozen(after));\n  }",
  },
  {
    name: "what has the same basis has the same terms",
    file: "src/store/derived.ts",
    replace: "source.basis(before) === source.basis(after)",
    by: `source.basis(before) === source.basis(after) &&
      shortcuts.agree("an index of " + source.kind, ...[before, after].map(source.terms ?? source.entries))`,
  },
  {
    name: "a remembered result is the one that would be worked out",
    file: "src/runtime/memo.ts",
    replace: "return known.result;",
    by: `if (shortcuts.agree("a remembered result", known.result, workOut(...given))) return known.result;`,
  },
  {
    name: "forks are known, since the store moves on beneath them untold",
    file: "src/store/state.ts",
    replace: "this.#below = below;",
    by: "this.#below = below; this.isFork = below !== undefined;",
  },
  {
    name: "the scheduler's pools are those of the store",
    file: "src/reconcile/scheduling/round.ts",
    replace: "this.#desk.fleet.effort = 0;",
    by: `this.#desk.fleet.effort = 0;
      for (const { metadata: { name } } of this.#draft.isFork ? [] : this.#draft.all({ kind: "MachinePool" }))
        shortcuts.agree("the scheduler's pool " + name, this.#desk.fleet.get(name), this.#desk.read(name));`,
  },
];
