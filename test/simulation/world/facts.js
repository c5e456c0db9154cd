// What has been true of each machine and pool, and until when. Hosts act on orders late, so the promises ask whether
// something was so at any time since, and not whether it is so now.
import { isLive, isReady, keyOf } from "./record.js";

export class Facts {
  #world;
  #until = new Map();
  /** By machine, the step since which it has been Ready. */
  readySince = new Map();

  constructor(world) {
    this.#world = world;
  }

  set(fact, key, isTrue) {
    const id = `${fact} ${key}`;
    if (isTrue) this.#until.set(id, Infinity);
    else if (this.#until.get(id) === Infinity) this.#until.set(id, this.#world.clock.time);
  }

  /** For what is true for an instant. */
  mark(fact, key) {
    this.set(fact, key, true);
    this.set(fact, key, false);
  }

  /** Without a time, whether it was ever so. */
  since(fact, key, time = 0) {
    return this.#until.get(`${fact} ${key}`) >= time;
  }

  /** The store has been replaced, so nothing holds until it is noted again. */
  forgetPresent() {
    for (const [id, until] of this.#until) if (until === Infinity) this.#until.set(id, this.#world.clock.time);
    this.readySince.clear();
  }

  note({ kind, key, before, after }) {
    if (kind === "Machine") this.#noteMachine(key, before, after);
    else if (kind === "TrashEntry" && after?.claimant) this.mark("restored", after.claimant.replace(/^\w+\//, ""));
    else if (kind === "Host") this.set("fenced", key, after?.fenced);
    else if (kind === "Volume") this.set("volume deleted", key, !isLive(after));
    else if (kind === "MachinePool" && after) {
      const isTainted = after.spec.taints?.some(({ effect }) => effect === "NoExecute");
      this.set("evicting", key, isTainted || after.status.drain);
      this.set("restarts", key, isTainted || after.status.drain?.allowRestart);
    } else if (kind === "MachineClass" && before?.spec.cpu !== after?.spec.cpu) {
      for (const { metadata, spec } of this.#world.record.all("Machine"))
        if (spec.class === key) this.mark("resized", keyOf(metadata));
    }
  }

  #noteMachine(key, before, after) {
    if (!isReady(after)) this.readySince.delete(key);
    else if (!this.readySince.has(key)) this.readySince.set(key, this.#world.steps);
    this.set("disposable", key, after?.spec.disposable);
    this.set("off", key, after?.spec.power === "Off");
    this.set("deleted", key, !isLive(after));
    if (before && before.spec.class !== after?.spec.class) this.mark("resized", key);
  }
}
