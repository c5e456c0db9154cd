// Puts a new key in force while the store is in use. Until the last step both keys are kept, so a crash at any
// instant leaves a store that opens, and another rotation finishes the job.
import { randomBytes } from "node:crypto";
import { ApiError } from "../resources/api.ts";
import { keyOf } from "../resources/object.ts";
import type { Rotation } from "../resources/operations.ts";
import type { Row } from "../resources/records.ts";
import { type Clock, forEachSliced } from "../runtime/clock.ts";
import { isSensitive } from "./codec.ts";
import { idOfKey, KEY_BYTES, type Keyring } from "./keyring.ts";
import type { Store } from "./store.ts";

const ROWS_AT_ONCE = 500;
const rotating = new WeakSet<Store>();

/** Whether a rotation that the server can finish by itself was cut short. */
export function isHalfRotated({ keys, save }: Keyring): boolean {
  return keys.length > 1 && save !== undefined;
}

async function keep(keyring: Keyring, keys: Buffer[]): Promise<void> {
  if (!keyring.save) return;
  await keyring.save(keys);
  keyring.keys = keys;
}

async function reseal(clock: Clock, store: Store, key: Buffer): Promise<number> {
  const { keyring, epoch } = store;
  keyring.inForce = key;
  // Whatever was sealed with the old key is among the durable rows after this.
  await store.flushed();
  const sealed: Row[] = [];
  await forEachSliced(clock, store.durable.everything(), (row) => isSensitive(row) && sealed.push(row));
  for (let first = 0; first < sealed.length; first += ROWS_AT_ONCE) {
    await store.writeDurably((draft) => {
      for (const row of sealed.slice(first, first + ROWS_AT_ONCE)) {
        const current = draft.get(row, keyOf(row.metadata));
        if (current) draft.rewrite(current);
      }
    });
  }
  // A row that was deleted in place of being rewritten must be gone for good too.
  await store.flushed();
  // A reload may have put the old key back in force.
  if (store.epoch !== epoch) throw new ApiError("ServiceUnavailable", "the store was reloaded meanwhile; rotate again");
  return sealed.length;
}

export async function rotateKey(clock: Clock, store: Store): Promise<Rotation> {
  const { keyring } = store;
  if (rotating.has(store)) throw new ApiError("Conflict", "the key is being rotated already");
  if (!keyring.save && keyring.keys.length === 1)
    throw new ApiError("Conflict", "the key comes from DROVER_KEY; first restart each server with DROVER_KEY=NEW,OLD");
  rotating.add(store);
  try {
    if (keyring.keys.length === 1) await keep(keyring, [randomBytes(KEY_BYTES), ...keyring.keys]);
    const key = keyring.keys[0] as Buffer;
    const rows = await reseal(clock, store, key);
    await store.scrub();
    await keep(keyring, [key]);
    return { key: idOfKey(key), rows, isInFile: keyring.save !== undefined };
  } finally {
    rotating.delete(store);
  }
}
