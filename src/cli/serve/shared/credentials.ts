// The admin token and the self-signed certificate are the same on all servers, so that clients can use any of them.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import pRetry from "p-retry";
import type { AdminTokenKeeper } from "../../../api/tokens.ts";
import { CERTIFICATE_FILE } from "../../../client/connection.ts";
import { API_VERSION, type Manifest } from "../../../resources/object.ts";
import { defineTable, type Row } from "../../../resources/records.ts";
import { Secret } from "../../../resources/registry.ts";
import { writeDurably } from "../../../runtime/durable-file.ts";
import type { Environment } from "../../../runtime/environment.ts";
import { pinOf } from "../../../runtime/fingerprint.ts";
import { messageOf } from "../../../runtime/log.ts";
import type { Database } from "../../../store/database.ts";
import type { Election } from "../../../store/shared/election.ts";
import { Store } from "../../../store/store.ts";
import { ServerCertificate } from "../certificate.ts";
import { adminToken, saveAdminToken, TLS_KEY_FILE } from "../data-folder.ts";

const NAME = "servers";

interface Shared {
  token: string;
  key?: string;
  cert?: string;
}

/** Being a Secret's manifest, it is encrypted. So there is always a row that a wrong key fails on. */
interface Credentials extends Row {
  kind: "Credentials";
  manifest: Manifest & { spec: { stringData: Shared } };
}
const AllCredentials = defineTable<Credentials>("Credentials");

function sharedIn(store: Store): Shared | undefined {
  return store.durable.get(AllCredentials, NAME)?.manifest.spec.stringData;
}

interface Newcomer {
  environment: Environment;
  election: Election;
  data: string;
  host: string;
  openDatabase(): Database;
}

/** Stores this server's, unless the store has some. So they stay good for one that was on its own before. */
export async function offerCredentials(
  environment: Environment,
  store: Store,
  { data, host }: Pick<Newcomer, "data" | "host">,
): Promise<void> {
  if (sharedIn(store)) return;
  const own = await ServerCertificate.open(environment, data, host, {});
  own.stop();
  const stringData = { token: await adminToken(data), ...(pinOf(own.pair.cert) && own.pair) };
  const metadata = { name: NAME };
  const manifest = { apiVersion: API_VERSION, kind: Secret.kind, metadata, spec: { stringData } };
  await store.writeDurably((draft) => draft.put<Credentials>({ kind: "Credentials", metadata, manifest }));
}

/** For a server on its own again. Its token may be rotated, and a later move to PostgreSQL must not bring the old one back. */
export function forgetCredentials(store: Store): void {
  store.write((draft) => {
    const row = draft.get(AllCredentials, NAME);
    if (row) draft.delete(row);
  });
}

async function offerOwn(newcomer: Newcomer): Promise<void> {
  const { environment, election, openDatabase } = newcomer;
  const store = await Store.open(environment, openDatabase(), election.store.keyring);
  await offerCredentials(environment, store, newcomer).finally(() => store.close());
}

/** Leaves the data folder with the token and the certificate that all servers have. */
export async function shareCredentials(newcomer: Newcomer): Promise<void> {
  const { environment, election, data } = newcomer;
  // Of servers that start together on a new database, all but one find it in use.
  const { token, key, cert } = await pRetry(
    async () => {
      await election.refresh();
      if (!sharedIn(election.store)) await offerOwn(newcomer).then(() => election.refresh());
      const shared = sharedIn(election.store);
      if (!shared) throw new Error(election.failure);
      return shared;
    },
    { retries: 8, minTimeout: 50, maxTimeout: 2000 },
  );
  await saveAdminToken(data, token);
  const certificateFile = path.join(data, CERTIFICATE_FILE);
  if (!key || !cert) return;
  if (!existsSync(certificateFile)) {
    await writeDurably(path.join(data, TLS_KEY_FILE), key);
    return writeDurably(certificateFile, cert);
  }
  const own = pinOf(await readFile(certificateFile, "utf8"));
  if (own && own !== pinOf(cert)) {
    environment.log.warn(
      { file: certificateFile },
      "clients that pin the other servers' certificate will refuse this one; stop this server and remove the file to get theirs",
    );
  }
}

/** The admin token is rotated in the store, and every server brings its own file in line. */
export function sharedTokenKeeper({ log }: Environment, election: Election, data: string): AdminTokenKeeper {
  const { store } = election;
  let known: string | undefined;
  let saving = Promise.resolve();
  const follow = (): void => {
    const token = sharedIn(store)?.token;
    if (!token || token === known || !keeper.onChange) return;
    known = token;
    keeper.onChange(token);
    saving = saving
      .then(() => saveAdminToken(data, token))
      .catch((error) => log.error({ cause: messageOf(error) }, "the admin token's file could not be written"));
  };
  const keeper: AdminTokenKeeper = {
    async save(token: string): Promise<void> {
      await store.writeDurably((draft) => {
        const { manifest, ...row } = draft.get(AllCredentials, NAME) as Credentials;
        const spec = { stringData: { ...manifest.spec.stringData, token } };
        draft.put<Credentials>({ ...row, manifest: { ...manifest, spec } });
      });
      await saving;
    },
  };
  store.durable.watch(AllCredentials, follow);
  // A server that has fallen far behind loads everything afresh, and no watch tells of that.
  election.onRound(follow);
  return keeper;
}
