import { describeRef, refOf } from "../../resources/object.ts";
import { connect } from "../connect.ts";
import { parseGoal } from "../goals.ts";
import { type Scope, selectExplicitly } from "../selection.ts";
import { print } from "../terminal.ts";
import { parseTimeout, simulatedNote, waitFor } from "../waiting.ts";

export async function wait(words: string[], options: Scope & { for: string; timeout: string }): Promise<void> {
  const timeoutMs = parseTimeout(options.timeout);
  const waits = selectExplicitly(words, options).map((selection) => ({
    ...selection,
    goal: parseGoal(options.for, selection.kind),
  }));
  const objects = await waitFor(connect(), waits, timeoutMs);
  for (const { kind, names, goal } of waits) {
    const found = objects.filter((object) => object.kind === kind.kind);
    const refs = names?.map((named) => ({ kind: kind.kind, ...named })) ?? found.map(refOf);
    const [only] = refs;
    const who = only && refs.length === 1 ? `${describeRef(only)} is` : `${refs.length || "All"} ${kind.plural} are`;
    print(`${who} ${goal.name}${simulatedNote(found)}`);
  }
}
