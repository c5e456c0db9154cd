// The simulation's own copy of what has been stored, kept from the writes and never read back from the store.

export const keyOf = ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name);
export const isLive = (row) => row !== undefined && !row.metadata.deletionTimestamp;
export const conditionOf = (row, type = "Ready") => row.status.conditions.find((each) => each.type === type);
export const isReady = (row) => isLive(row) && conditionOf(row)?.status === "True";
export const beginsDeletion = ({ before, after }) => isLive(before) && !isLive(after);

export class Record {
  #tables = new Map();

  get kinds() {
    return [...this.#tables.keys()];
  }

  table(kind) {
    if (!this.#tables.has(kind)) this.#tables.set(kind, new Map());
    return this.#tables.get(kind);
  }

  get(kind, key) {
    return this.table(kind).get(key);
  }

  all(kind) {
    return [...this.table(kind).values()];
  }

  /** Returns one change for each row that the write touches. */
  apply(changes) {
    const net = new Map();
    for (const { kind, key, after } of changes) {
      const id = `${kind}/${key}`;
      // A row that was removed and made anew in one write is two changes.
      const slot = net.has(id) && !net.get(id).after ? `${id} anew` : id;
      net.set(slot, { id, kind, key, before: net.has(slot) ? net.get(slot).before : this.get(kind, key), after });
      if (after) this.table(kind).set(key, after);
      else this.table(kind).delete(key);
    }
    return [...net.values()];
  }

  copy() {
    const copy = new Record();
    for (const [kind, rows] of this.#tables) copy.#tables.set(kind, new Map(rows));
    return copy;
  }

  /** Undefined while its class does not exist. */
  cpusOf(machine) {
    return this.get("MachineClass", machine.spec.class)?.spec.cpu;
  }
}
