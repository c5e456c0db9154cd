// The admin token and the self-signed certificate are the same on all servers, so that clients can use any of them.
import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import pRetry from "p-retry";
import { CERTIFICATE_FILE, TOKEN_FILE } from "../../../client/connection.ts";
import { API_VERSION, type Manifest } from "../../../resources/object.ts";
import { defineTable, type Row } from "../../../resources/records.ts";
import { Secret } from "../../../resources/registry.ts";
import { writeDurably } from "../../../runtime/durable-file.ts";
import type { Environment } from "../../../runtime/environment.ts";
import { fingerprintOf } from "../../../runtime/fingerprint.ts";
import type { Database } from "../../../store/database.ts";
import type { Election } from "../../../store/shared/election.ts";
import { Store } from "../../../store/store.ts";
import { adminToken, certificate } from "../data-folder.ts";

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

/** A certificate from an authority is one server's own, and its key stays there. */
function pinOf(pem: string): string | undefined {
  const parsed = new X509Certificate(pem);
  return parsed.verify(parsed.publicKey) ? fingerprintOf(parsed) : undefined;
}

interface Newcomer {
  environment: Environment;
  election: Election;
  data: string;
  host: string;
  openDatabase(): Database;
}

/** The first server's stay good, which matters to one that was on its own before. */
async function offerOwn({ environment, election, data, host, openDatabase }: Newcomer): Promise<void> {
  const store = await Store.open(environment, openDatabase(), election.store.keyring);
  try {
    if (sharedIn(store)) return;
    const tls = await certificate(data, host);
    const stringData = { token: await adminToken(data), ...(pinOf(tls.cert) && tls) };
    const metadata = { name: NAME };
    const manifest = { apiVersion: API_VERSION, kind: Secret.kind, metadata, spec: { stringData } };
    await store.writeDurably((draft) => draft.put<Credentials>({ kind: "Credentials", metadata, manifest }));
  } finally {
    await store.close();
  }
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
  await writeDurably(path.join(data, TOKEN_FILE), `${token}\n`);
  const certificateFile = path.join(data, CERTIFICATE_FILE);
  if (!key || !cert) return;
  if (!existsSync(certificateFile)) {
    await writeDurably(path.join(data, "tls.key"), key);
    return writeDurably(certificateFile, cert);
  }
  const own = pinOf(await readFile(certificateFile, "utf8"));
  if (own && own !== pinOf(cert)) {
    environment.log.warn(
      { file: certificateFile },
      "clients that pin the other servers' certificate will refuse this one; remove it and restart to get theirs",
    );
  }
}
