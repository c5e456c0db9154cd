// What the tests of faults share: a small fleet on a real server, and ways to look behind that server's back.
import { readFileSync } from "node:fs";
import path from "node:path";
import { Machine, Secret } from "../../src/resources/registry.ts";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { until } from "../support/server.js";

export const SECRET = "hunter2-in-clear";
export const secret = (name, value = SECRET) => manifest("Secret", name, { stringData: { value } });
export const fleet = [machineClass(), pool(), secret("db"), machine("web-1", { userData: SECRET }), machine("web-2")];

export async function secretOn({ client }, name = "db") {
  return (await client.get(Secret, { namespace: "default", name })).spec.stringData.value;
}

export async function statesOn({ client }) {
  const { items } = await client.list(Machine);
  return Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status.state]));
}

export async function applyAndWait(server, manifests) {
  await server.client.apply(manifests);
  await until(async () => Object.values(await statesOn(server)).every((state) => state === "Running"));
}

/** The simulated guests in a data folder, each as its name, vm and boot. */
export function guestsIn(data) {
  const lines = readFileSync(path.join(data, "simulated/journal.jsonl"), "utf8").split("\n").slice(0, -1);
  const entries = [...new Map(lines.map((line) => JSON.parse(line))).values()];
  const vms = entries.filter((entry) => entry?.vm && !entry.trashed).map(({ vm }) => vm);
  return vms.map(({ tags, running }) => `${tags.name} ${tags.id} ${running?.bootId}`).sort();
}

export function get({ url, token }, route, given = token) {
  return fetch(url + route, { headers: { authorization: `Bearer ${given}` } });
}
