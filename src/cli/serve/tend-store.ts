// What a server does for its store once it may write to it.
import type { Environment } from "../../runtime/environment.ts";
import { messageOf } from "../../runtime/log.ts";
import { isHalfRotated, proveKey, rotateKey } from "../../store/rotation.ts";
import type { Store } from "../../store/store.ts";
import { logStore } from "./store-log.ts";

async function tendKey({ clock, log }: Environment, store: Store): Promise<void> {
  if (!store.keyring.save) await proveKey(store);
  else if (isHalfRotated(store.keyring)) log.info(await rotateKey(clock, store), "the key was rotated");
}

export function tendStore(environment: Environment, store: Store): void {
  const { log } = environment;
  logStore(log, store);
  tendKey(environment, store).catch((error) => log.error({ cause: messageOf(error) }, "the key could not be seen to"));
}
