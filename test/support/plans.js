// A real server that follows a real repository, for tests of drover plan.
import { conditionOf } from "../../src/resources/object.ts";
import { Machine } from "../../src/resources/registry.ts";
import { makeRepository } from "./git.js";
import { scratch, startServer, until } from "./server.js";

export async function startFleet(files, args = []) {
  const repository = makeRepository(scratch());
  repository.push(files);
  const server = await startServer({ args: ["--repo", repository.bare, ...args] });
  const machines = async () => (await server.client.list(Machine)).items;
  const isAtRest = (each) =>
    !each.metadata.deletionTimestamp && /^(Running|Stopped|Unschedulable)$/.test(conditionOf(each, "Ready").reason);
  const settle = async () => {
    const source = await server.client.sync("default");
    await until(async () => (await machines()).every(isAtRest));
    return source;
  };
  await settle();
  const run = (words, options) => server.drover(["plan", ...words], { cwd: repository.work, ...options });
  /** The plan as data, with each change and effect also in a few words. */
  const plan = async (words = ["-f", "."], options = {}) => {
    const { code, stdout, stderr } = await run([...words, "-o", "json"], options);
    if (!stdout) throw new Error(stderr);
    const report = JSON.parse(stdout);
    const does = report.changes.map(({ action, name }) => `${action} ${name}`).sort();
    const causes = report.effects
      .map(({ effect, name, detail }) => [effect, name, detail].filter(Boolean).join(" "))
      .sort();
    return { code, does, causes, ...report };
  };
  return { ...repository, server, machines, settle, run, plan };
}
