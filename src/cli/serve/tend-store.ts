// What a server on its own does for its store, before any controller runs.
import { beginRecovery } from "../../reconcile/hosts/recovery.ts";
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import { isHalfRotated, rotateKey } from "../../store/rotation.ts";
import type { Store } from "../../store/store.ts";
import { Witness } from "./witness.ts";

export async function tendStore({ clock, log }: Environment, store: Store, data: string): Promise<void> {
  const witness = new Witness(data);
  const hasForgotten = await witness.remembersMoreThan(store);
  if (hasForgotten) await store.writeDurably((draft) => beginRecovery(draft, new Set()));
  await witness.follow(clock, store, hasForgotten);
  if (!isHalfRotated(store.keyring)) return;
  rotateKey(clock, store).then(
    (rotation) => log.info(rotation, "the key was rotated"),
    (error) => log.error({ cause: messageOf(error) }, "the key's rotation is unfinished; run drover key rotate"),
  );
}
