// A fake of a database that several servers share, in memory and on the servers' own clocks.
export class SharedMemory {
  rows = new Map();
  revision = 0;
  epoch = 0;
  beats = 0;
  sessions = 0;
  #log = [];
  #present;
  #address;

  constructor({ batchesLogged = 100 } = {}) {
    this.batchesLogged = batchesLogged;
  }

  /** While its `isCut`, calls fail after a while. `losesReply` fails the next append after it has been stored. */
  connect(clock) {
    const pause = (delayMs) => new Promise((resolve) => clock.after(delayMs, resolve));
    const call =
      (act) =>
      async (...request) => {
        await pause(1);
        if (session.isCut) return pause(3000).then(() => Promise.reject(new Error("fake network failure")));
        const reply = act(...request);
        await pause(1);
        return reply;
      };
    const resign = () => {
      if (this.#present === session && !session.isCut) this.#present = undefined;
    };
    const session = {
      read: call(() => ({ bodies: [...this.rows.values()], revision: this.revision })),
      tail: call((revision) => this.#tail(revision)),
      claim: call(({ epoch, beats }) => {
        if (epoch !== this.epoch || beats !== this.beats) return undefined;
        this.#present = session;
        return ++this.epoch;
      }),
      beat: call((epoch, address) => {
        if (epoch !== this.epoch) return false;
        this.#address = address;
        return ++this.beats > 0;
      }),
      append: call((batch, epoch) => {
        this.#append(batch, epoch);
        if (!session.losesReply) return;
        session.losesReply = false;
        throw new Error("fake lost reply");
      }),
      resign,
      close: async () => resign(),
      onNews() {},
    };
    return session;
  }

  #append(batch, epoch) {
    if (epoch !== this.epoch) throw new Error("the store has been loaded again since");
    for (const [index, id] of batch.ids.entries())
      batch.bodies[index] ? this.rows.set(id, batch.bodies[index]) : this.rows.delete(id);
    this.#log = [...this.#log, { since: this.revision, batch }].slice(-this.batchesLogged);
    this.revision = batch.revision;
  }

  #tail(revision) {
    const leader = { epoch: this.epoch, beats: this.beats, present: Boolean(this.#present), address: this.#address };
    const later = this.#log.filter(({ since }) => since >= revision);
    const reaches = (later[0]?.since ?? this.revision) === revision;
    return { leader, batches: reaches ? later.map(({ batch }) => batch) : undefined };
  }
}
