// Follows the journals of the hosts' simulated drivers: what really exists, whatever the server believes.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { POOL_LIMIT } from "./load.js";
import { HOSTS } from "./rig.js";

export class Guests {
  /** The load never uses a name twice, and never moves or restarts a machine. So a name has one vm and one boot, ever. */
  lives = new Map();
  #journals;
  #mayBeGone;

  constructor(folder, mayBeGone) {
    this.#mayBeGone = mayBeGone;
    this.#journals = HOSTS.map((host) => {
      return { host, file: path.join(folder, host, "simulated/journal.jsonl"), read: Buffer.alloc(0), vms: new Map() };
    });
  }

  /** Returns the names of the guests that run. */
  check() {
    for (const journal of this.#journals) if (existsSync(journal.file)) this.#catchUp(journal);
    const vms = this.#journals.flatMap((journal) => [...journal.vms.values()]);
    const running = vms.filter((vm) => vm.running);
    const addresses = running.flatMap(({ nics }) => nics.map(({ ip }) => ip));
    return { names: running.map(({ tags }) => tags.name), addresses };
  }

  #catchUp(journal) {
    const bytes = readFileSync(journal.file);
    const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    const wasRewritten = !whole.subarray(0, journal.read.length).equals(journal.read);
    const before = new Map(journal.vms);
    if (wasRewritten) journal.vms.clear();
    const news = whole.subarray(wasRewritten ? 0 : journal.read.length).toString();
    journal.read = whole;
    for (const line of news.split("\n").slice(0, -1)) {
      const [id, entry] = JSON.parse(line);
      if (entry?.vm) this.#saw(journal, entry.vm);
      else journal.vms.delete(id);
    }
    for (const [id, { tags, running }] of before) {
      const isHarmed = running ? !journal.vms.get(id)?.running : !journal.vms.has(id);
      assert(!isHarmed || this.#mayBeGone(tags.name), `the guest of ${tags.name} was stopped or destroyed unasked`);
    }
  }

  #saw({ host, vms }, vm) {
    const { name, id } = vm.tags;
    const life = this.lives.get(name) ?? { where: `${id} on ${host}` };
    this.lives.set(name, life);
    assert.equal(`${id} on ${host}`, life.where, `${name} has had two guests`);
    life.bootId ??= vm.running?.bootId;
    assert(!vm.running || vm.running.bootId === life.bootId, `${name} was restarted`);
    assert(vms.set(id, vm).size <= POOL_LIMIT, `host ${host} has more guests than its pool allows`);
  }
}
