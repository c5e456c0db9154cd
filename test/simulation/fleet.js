// Several simulated hosts with guests that keep writing, and the promises that must hold at every instant.
import { expect } from "vitest";
import { setDrain } from "../../src/reconcile/moves/drain.ts";
import { machine, machineClass, network, pool } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { simulate } from "../support/simulation.js";

export const OWN_DISK = { name: "own", ephemeral: { size: "1Gi" } };

export function guest(name, spec) {
  return machine(name, {
    volumes: [OWN_DISK],
    networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
    ...spec,
  });
}

/** Each host has one pool of its own name. */
export const poolOn = (host, spec) => pool(host, { host, ...spec });

export class Fleet {
  hosts = new Map();
  /** The last number written to each vm and disk, by id. */
  #written = new Map();

  /** `processors` names those that differ from the usual one, by host. */
  static async start({ hosts, seed, processors = {}, mostCopies = 2, prepareDriver }) {
    const fleet = new Fleet();
    fleet.world = await simulate({
      seed,
      prepareDriver(driver, host) {
        driver.capacity = async () => ({ platform: { processor: processors[host] ?? "usual", mostCopies } });
        prepareDriver?.(driver, host);
      },
    });
    for (const name of hosts) fleet.hosts.set(name, await addHost(fleet.world, name));
    await fleet.world.apply(machineClass("small", { cpu: 1 }), network("lan"));
    return fleet;
  }

  /** Takes effect as the clock runs. Without `drain`, it is an undrain. */
  setDrain(name, drain) {
    const { store, clock } = this.world;
    store.write((draft) => setDrain(draft, draft.get({ kind: "MachinePool" }, name), drain, clock));
  }

  drain(name, allowRestart = false) {
    this.setDrain(name, { allowRestart });
  }

  fence(host) {
    return this.world.run(this.world.plane.agents.liveness.fence(host));
  }

  /** Every vm of every host, with that host's name. */
  copies(name) {
    return [...this.hosts.values()]
      .flatMap((host) => host.onHost("vm").map((vm) => ({ ...vm, host: host.name })))
      .filter(({ tags }) => name === undefined || tags.name === name);
  }

  executing(name) {
    return this.copies(name).filter(({ running, paused }) => running && !paused);
  }

  condition(kind, name, type) {
    return this.world.get(kind, name).status.conditions.find((each) => each.type === type);
  }

  reasons(name) {
    return this.world
      .all("Event")
      .filter(({ involvedObject }) => involvedObject.name === name)
      .map(({ reason }) => reason);
  }

  /** Each guest that runs must find on its disks the last number that it wrote there, and then writes the next. */
  check() {
    const executing = this.executing();
    const names = executing.map(({ tags }) => tags.name);
    if (new Set(names).size !== names.length) throw new Error(`a machine runs twice: ${names}`);
    for (const { host, tags, running } of executing) {
      const { journal } = this.hosts.get(host);
      for (const [sort, id] of [["vm", tags.id], ...running.disks.map(({ id }) => ["disk", id])]) {
        const stored = journal.entries.get(id)?.[sort];
        const last = this.#written.get(id);
        if (!stored || stored.content !== last) throw new Error(`${tags.name} on ${host} has lost what it wrote`);
        this.#written.set(id, (last ?? 0) + 1);
        journal.set(id, { [sort]: { ...stored, content: (last ?? 0) + 1 } });
      }
    }
  }

  /** Paused copies count too, since they hold memory. */
  checkLimits() {
    const held = this.copies().filter(({ running }) => running);
    for (const { metadata, spec } of this.world.all("MachinePool")) {
      const cpus = held
        .filter(({ tags }) => tags.pool === metadata.name)
        .reduce((sum, vm) => sum + vm.running.size.cpus, 0);
      if (cpus > spec.limits?.cpu) throw new Error(`pool ${metadata.name} overshoots its limit with ${cpus} CPUs`);
    }
  }

  /** Runs the clock a task at a time and checks after each, until the span has passed or `isDone`. */
  async run(spanMs = 200, isDone = () => false) {
    const { clock } = this.world;
    for (const end = clock.time + spanMs; clock.time < end && !isDone(); ) {
      await clock.advance(end - clock.time, 1);
      this.check();
      this.checkLimits();
    }
  }

  /** Each machine has one copy, on its pool's host, and the hosts hold nothing else. */
  expectTidy() {
    const { world } = this;
    const placed = world.all("Machine").filter(({ status }) => status.pool);
    const shown = ({ tags, running, paused, transit }) => [tags.name, tags.pool, Boolean(running), paused, transit];
    expect(this.copies().map(shown).sort()).toEqual(
      placed
        .map(({ metadata, spec, status }) => [metadata.name, status.pool, spec.power !== "Off", undefined, undefined])
        .sort(),
    );
    const disks = [...this.hosts.values()].flatMap((host) =>
      host.onHost("disk").map(({ tags }) => [tags.name, host.name]),
    );
    // A volume may have lost its machine before the host got to make its disk.
    const isMade = ({ id, host, bytes }) =>
      bytes || this.#written.has(id) || this.hosts.get(host).journal.entries.has(id);
    const volumes = world.all("Volume").filter(({ internal }) => internal?.disk && isMade(internal.disk));
    expect(disks.sort()).toEqual(volumes.map(({ metadata, internal }) => [metadata.name, internal.disk.host]).sort());
    expect([...world.all("Leftover"), ...world.all("Stray")]).toEqual([]);
    for (const { metadata, status } of world.all("MachinePool"))
      expect(status.resources.machines).toBe(placed.filter((each) => each.status.pool === metadata.name).length);
  }
}
