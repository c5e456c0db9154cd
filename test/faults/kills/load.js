// Writes through the API and Git, and knows after any kill what must be there and what may be.
import assert from "node:assert/strict";
import { HOSTS } from "./rig.js";

export const POOL_LIMIT = 5;
const MACHINES = "namespaces/default/machines";
const FROM_GIT = 8;
/** With those from Git, more than the pools hold, so that each free place is fought over. */
const PER_WRITER = 4;
const GONE = "gone";

const object = (kind, name, spec, labels) => ({ apiVersion: "drover/v1", kind, metadata: { name, labels }, spec });
const spec = {
  class: "small",
  disposable: true,
  userData: "a secret",
  volumes: [{ name: "scratch", ephemeral: { size: "1Gi" } }],
  networkInterfaces: [{ name: "eth0", ephemeral: { network: "lan" } }],
};
const base = [
  object("MachineClass", "small", { cpu: 1, memory: "1Gi" }),
  object("Network", "lan", { cidr: "10.1.0.0/24" }),
  ...HOSTS.map((name) =>
    object("MachinePool", name, {
      driver: "simulated",
      host: name === "server" ? undefined : name,
      limits: { machines: POOL_LIMIT },
    }),
  ),
];

/** Each commit relabels every machine, in several files, and replaces the oldest. */
const namesIn = (commit) => Array.from({ length: FROM_GIT }, (_, index) => `git-${commit + index}`);

export class Load {
  acknowledged = 0;
  rotations = 0;
  /** Hashes, by the number of the commit. */
  commits = [];
  #rig;
  #random;
  #stamp = 0;
  #seenCommit = -1;
  #begunCommits = 0;
  /** For each machine of the API, the stamps that it may have: the acknowledged one and those in doubt. */
  #allowed = new Map();
  #owned = [[], [], []];
  #allowedTwins = [GONE];

  constructor(rig, random) {
    this.#rig = rig;
    this.#random = random;
  }

  async push() {
    const commit = this.#begunCommits++;
    const machines = namesIn(commit).map((name) => object("Machine", name, spec, { commit: `${commit}` }));
    const files = { "base.yaml": base, "one.yaml": machines.slice(0, 4), "two.yaml": machines.slice(4) };
    this.commits.push(await this.#rig.push(files, `Commit ${commit}`));
  }

  /** Resolves when `isOn` has turned false and nothing is under way. */
  run(isOn) {
    const repeat = async (write) => {
      while (isOn()) {
        try {
          await write();
          this.acknowledged++;
        } catch (error) {
          if (error.status || isOn()) throw error;
          return;
        }
      }
    };
    // A commit that deletes over half of the machines would be held, so pushes keep close to what is in force.
    const mayPush = this.commits.length - this.#seenCommit <= 2;
    return Promise.all([
      ...this.#owned.map((names) => repeat(() => this.#writeMachine(names))),
      repeat(() => this.#applyTwins()),
      mayPush && this.push(),
      this.#random() < 0.1 && this.#rotate(),
    ]);
  }

  /** Whether anybody has asked for this machine to go. */
  mayBeGone(name) {
    if (name.startsWith("git-")) return Number(name.slice(4)) < this.#begunCommits - 1;
    return this.#allowed.get(name)?.includes(GONE) ?? true;
  }

  /** For while nothing is being written. Resolves to the machines. */
  async check() {
    const rig = this.#rig;
    const inForce = async () => this.commits.indexOf((await rig.call("GET", "sources/default")).status.revision);
    const before = await inForce();
    const { items } = await rig.call("GET", "machines");
    const live = new Map(
      items.filter((each) => !each.metadata.deletionTimestamp).map((each) => [each.metadata.name, each]),
    );
    this.#checkWrites(live);
    this.#checkCommit(live, before, await inForce());
    const twins = (await rig.call("GET", "secrets")).items.map(({ metadata }) => metadata.labels.stamp);
    assert(twins.length % 2 === 0 && twins[0] === twins[1], `an apply is there in part: ${twins}`);
    assert(this.#allowedTwins.includes(twins[0] ?? GONE), `an acknowledged apply was lost: ${twins}`);
    this.#allowedTwins = [twins[0] ?? GONE];
    for (const pool of HOSTS)
      assert(items.filter(({ status }) => status.pool === pool).length <= POOL_LIMIT, `pool ${pool} is overfull`);
    return items;
  }

  get isCaughtUp() {
    return this.#seenCommit === this.commits.length - 1;
  }

  #checkWrites(live) {
    for (const [name, allowed] of this.#allowed) {
      const stamp = live.get(name)?.metadata.labels.stamp ?? GONE;
      assert(allowed.includes(stamp), `an acknowledged write was lost: ${name} is ${stamp}, not one of ${allowed}`);
      if (stamp === GONE) this.#allowed.delete(name);
      else this.#allowed.set(name, [stamp]);
    }
    for (const name of live.keys()) assert(name.startsWith("git-") || this.#allowed.has(name), `${name} came back`);
    this.#owned = this.#owned.map((names) => names.filter((name) => this.#allowed.has(name)));
  }

  #checkCommit(live, before, after) {
    assert(before >= this.#seenCommit, `commit ${this.#seenCommit} was in force, and now ${before} is`);
    this.#seenCommit = after;
    const found = [...live.values()].filter(({ metadata }) => metadata.labels.commit).map(({ metadata }) => metadata);
    const commit = Number(found[0]?.labels.commit ?? -1);
    assert(before <= commit && commit <= after, `the objects are of commit ${commit}, and the source says ${after}`);
    assert.deepEqual(
      found.map(({ name, labels }) => `${name} ${labels.commit}`).sort(),
      commit < 0
        ? []
        : namesIn(commit)
            .map((name) => `${name} ${commit}`)
            .sort(),
      "a commit is there in part",
    );
  }

  async #writeMachine(names) {
    const stamp = `${++this.#stamp}`;
    const send = async (name, outcome, ...call) => {
      this.#allowed.set(name, [...(this.#allowed.get(name) ?? [GONE]), outcome]);
      await this.#rig.call(...call);
      this.#allowed.set(name, [outcome]);
    };
    const name = names[Math.floor(this.#random() * names.length)];
    if (names.length < PER_WRITER) {
      names.push(`api-${stamp}`);
      await send(names.at(-1), stamp, "POST", MACHINES, object("Machine", names.at(-1), spec, { stamp }));
    } else if (this.#random() < 0.3) {
      await send(name, GONE, "DELETE", `${MACHINES}/${name}`);
      names.splice(names.indexOf(name), 1);
    } else await send(name, stamp, "PATCH", `${MACHINES}/${name}`, { metadata: { labels: { stamp } } });
  }

  async #applyTwins() {
    const stamp = `${++this.#stamp}`;
    const items = ["x", "y"].map((name) => ({
      ...object("Secret", name, undefined, { stamp }),
      stringData: { stamp },
    }));
    this.#allowedTwins.push(stamp);
    await this.#rig.call("POST", "apply", { items });
    this.#allowedTwins = [stamp];
  }

  /** One that a kill cuts short must leave a store that the next server opens, and that server finishes it. */
  async #rotate() {
    this.rotations++;
    await this.#rig.call("POST", "key/rotate").catch((error) => {
      if (error.status && error.status !== 409) throw error;
    });
  }
}
