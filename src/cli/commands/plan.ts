import type { Client } from "../../client/client.ts";
import { shortHash } from "../../resources/history.ts";
import type { Judgement } from "../../resources/plan.ts";
import { connect } from "../connect.ts";
import { printData } from "../formats.ts";
import { faultsIn, readPaths, refusal } from "../manifest-files.ts";
import { type Location, locate } from "../plan/locate.ts";
import { propose } from "../plan/propose.ts";
import { asMarkdown, asText, hasDifferences, type Report, refused } from "../plan/report.ts";
import { print } from "../terminal.ts";

interface PlanOptions {
  filename?: string[];
  ref?: string;
  /** False for --no-source. */
  source?: string | false;
  output?: "text" | "json" | "markdown";
}

async function asCommit(
  client: Client,
  [location, ...others]: Location[],
  ref: string | undefined,
): Promise<Report | undefined> {
  const judgement = location && (await propose(client, location, ref));
  if (!judgement) return undefined;
  const { source, inventory, only } = location;
  const what = only ? "a commit of only these files" : "a commit";
  const base = inventory.revision ? `has ${shortHash(inventory.revision)} in force` : "has applied nothing yet";
  const rest = others.map(
    ({ source: { metadata } }) => `Source ${metadata.name} also reads this; plan it with --source ${metadata.name}.`,
  );
  const basis = `Planned as ${what} to Source ${source.metadata.name}, which ${base}.`;
  return { basis, ...judgement, notes: [...judgement.notes, ...rest] };
}

async function judgeItems(client: Client, paths: string[], strictlyApply: boolean): Promise<Judgement> {
  const { manifests: items, errors } = await readPaths(paths);
  if (errors.length > 0) return refused(errors);
  if (items.length === 0) throw new Error(`no manifests in ${paths.join(", ")}`);
  try {
    return await client.plan(
      items.map(({ manifest }) => manifest),
      { asApply: strictlyApply },
    );
  } catch (error) {
    const faults = faultsIn(error, items);
    if (!faults) throw error;
    return refused(faults);
  }
}

async function asItems(client: Client, paths: string[], strictlyApply: boolean): Promise<Report> {
  const judgement = await judgeItems(client, paths, strictlyApply);
  const how = judgement.source
    ? `an edit to objects of Source ${judgement.source}, which only a commit can make`
    : "drover apply would";
  return { basis: `Planned as ${how}. Nothing is pruned.`, ...judgement };
}

/** A folder of other objects than the source's is meant for drover apply, and is no new version of the source. */
async function asStranger(client: Client, paths: string[], commit: Report): Promise<Report | undefined> {
  const actions = new Set(commit.changes.map(({ action }) => action));
  const swapsAll = commit.unchanged === 0 && actions.has("create") && actions.has("delete");
  if (!swapsAll && commit.errors.length === 0) return undefined;
  const report = await asItems(client, paths, false);
  return report.source === undefined && report.errors.length === 0 ? report : undefined;
}

export async function plan({ filename, ref, source, output = "text" }: PlanOptions): Promise<void> {
  const paths = filename ?? (ref === undefined ? undefined : ["."]);
  if (!paths) throw new Error("name what to plan, as in drover plan -f . or drover plan --ref HEAD");
  const client = connect();
  const locations = source === false ? [] : await locate(client, paths, source);
  const commit = await asCommit(client, locations, ref);
  if (!commit && (ref !== undefined || source))
    throw new Error(`${paths.join(", ")} is no part of ${source ? `Source ${source}` : "a Source, which --ref needs"}`);
  const stranger =
    commit && ref === undefined && locations[0]?.isGuess ? await asStranger(client, paths, commit) : undefined;
  const report = stranger ?? commit ?? (await asItems(client, paths, source === false));
  const isRefused = report.errors.length > 0;
  if (output === "json") await printData(report, "json");
  else if (output === "markdown") print(asMarkdown(report));
  else print(isRefused ? report.basis : asText(report));
  if (isRefused) throw refusal(report.errors);
  if (hasDifferences(report)) process.exitCode = 2;
}
