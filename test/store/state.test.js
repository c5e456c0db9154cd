import fc from "fast-check";
import { expect, test } from "vitest";
import { State } from "../../src/store/state.ts";
import { defineIndex, defineTally } from "../../src/store/view.ts";

const Things = { kind: "Thing" };
const COLOURS = ["red", "green", "blue"];
const byColour = defineIndex(Things, ({ colours }) => colours);
const weights = defineTally(Things, ({ colours, weight }) => colours.map((colour) => [colour, { weight }]));
const thing = (name, colours = [], weight = 1) => ({ kind: "Thing", metadata: { name }, colours, weight });

const anyWrite = fc.record({
  names: fc.array(fc.constantFrom("a", "b", "c", "d")),
  colours: fc.option(fc.subarray(COLOURS)),
  weight: fc.nat(9),
  fails: fc.boolean(),
});

function perform(state, model, { names, colours, weight, fails }) {
  const write = () =>
    state.write((draft) => {
      for (const name of names) colours ? draft.put(thing(name, colours, weight)) : draft.delete(thing(name));
      if (fails) throw new Error("planted");
    });
  if (fails) return expect(write).toThrow("planted");
  write();
  for (const name of names) colours ? model.set(name, { colours, weight }) : model.delete(name);
}

function expectSame(view, model) {
  expect([...view.all(Things)].map(({ metadata }) => metadata.name).sort()).toEqual([...model.keys()].sort());
  expect(view.size(Things)).toBe(model.size);
  for (const colour of COLOURS) {
    const matching = [...model].filter(([, { colours }]) => colours.includes(colour));
    expect([...view.keys(byColour, colour)].sort()).toEqual(matching.map(([name]) => name).sort());
    if (matching.length > 0) expect([...view.terms(byColour)].filter((term) => term === colour)).toEqual([colour]);
    expect(view.count(byColour, colour)).toBe(matching.length);
    expect(view.sum(weights, colour).weight ?? 0).toBe(matching.reduce((sum, [, { weight }]) => sum + weight, 0));
  }
}

test("indexes and tallies always equal a scan, through failed writes and on a fork, which leaves its base alone", () => {
  const property = fc.property(fc.array(anyWrite), fc.array(anyWrite), (baseWrites, forkWrites) => {
    const [base, baseModel] = [new State(), new Map()];
    for (const write of baseWrites) {
      perform(base, baseModel, write);
      expectSame(base, baseModel);
    }
    const [fork, forkModel] = [new State(base), new Map(baseModel)];
    for (const write of forkWrites) {
      perform(fork, forkModel, write);
      expectSame(fork, forkModel);
    }
    expectSame(base, baseModel);
  });
  fc.assert(property, { seed: 1 });
});

test("a write that changes nothing is not a write", () => {
  const state = new State();
  const first = state.write((draft) => draft.put(thing("a")));
  expect(state.write((draft) => draft.put({ ...thing("a"), note: undefined }))).toBe(first);
  expect(state.revision).toBe(1);
});
