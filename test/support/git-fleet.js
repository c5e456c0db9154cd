// A real server that follows a real repository, with simulated machines running.
import { expect } from "vitest";
import { conditionOf, isReady } from "../../src/resources/object.ts";
import { Machine, Source } from "../../src/resources/registry.ts";
import { makeRepository } from "./git.js";
import { machineClass, network, pool } from "./manifests.js";
import { scratch, startServer, until } from "./server.js";

export const BASE = { "base.yaml": [machineClass(), pool(), network()] };

export class GitFleet {
  /** Starts the server again on the same data, if it has been started before. */
  async start(args = this.args) {
    await this.server?.kill();
    this.args = args;
    this.server = await startServer({ args, data: this.server?.data });
    this.client = this.server.client;
  }

  async sync(name = "default") {
    const source = await this.client.sync(name);
    const { reason, message } = conditionOf(source, "Ready");
    return { ...source.status, reason, message };
  }

  push(files) {
    this.repository.push(files);
    return this.sync();
  }

  async status(name = "default") {
    return (await this.client.get(Source, { name })).status;
  }

  /** Waits until exactly these machines exist, and are ready. */
  running(...names) {
    return until(async () => {
      const { items } = await this.client.list(Machine);
      expect(items.map((each) => isReady(each) && each.metadata.name).sort()).toEqual(names.sort());
      return items;
    });
  }

  /** For each machine, what a deletion or a restart would change. */
  async lives() {
    const lifeOf = (machine) => {
      const { name, uid, generation, deletionTimestamp } = machine.metadata;
      const readySince = conditionOf(machine, "Ready").lastTransitionTime;
      return [name, { uid, generation, deletionTimestamp, state: machine.status.state, readySince }];
    };
    return Object.fromEntries((await this.client.list(Machine)).items.map(lifeOf));
  }
}

export async function startFleet(files, args = []) {
  const fleet = new GitFleet();
  fleet.folder = scratch();
  fleet.repository = makeRepository(fleet.folder);
  fleet.first = fleet.repository.push(files);
  await fleet.start(["--repo", fleet.repository.bare, "--interval", "1h", "--allow-local", fleet.folder, ...args]);
  await fleet.sync();
  return fleet;
}
