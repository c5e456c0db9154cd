// Backups, key rotation and metrics.
import type { FastifyInstance } from "fastify";
import { BACKUP_PATH, ROTATION_PATH } from "../resources/operations.ts";
import type { Row } from "../resources/records.ts";
import { timestamp } from "../runtime/clock.ts";
import { encodeRow } from "../store/codec.ts";
import { idOfKey, Keyring } from "../store/keyring.ts";
import { rotateKey } from "../store/rotation.ts";
import { needs } from "./access.ts";
import type { Auditor } from "./auditor.ts";
import type { Parts } from "./parts.ts";

function* encoded(rows: Row[], key: Buffer): Iterable<string> {
  const keyring = new Keyring([key]);
  for (const row of rows) yield encodeRow(row, keyring);
}

export function addOperationRoutes(app: FastifyInstance, parts: Parts, auditor: Auditor): void {
  const { store, environment } = parts;
  const { clock, log } = environment;

  app.get(BACKUP_PATH, async (request, reply) => {
    // A backup is needed most when the store can take no record of it. Then the log has to do.
    await auditor.note(request).catch(() => {});
    const { backupStream } = await import("../store/backup.ts");
    // Rows never change, so this list stays as consistent as it is now, however long it takes to send.
    const rows = store.durable.everything();
    const key = store.keyring.inForce;
    const facts = { takenAt: timestamp(clock), revision: store.durable.revision, rows: rows.length, key: idOfKey(key) };
    log.info(facts, "sending a backup");
    return reply.type("application/gzip").send(backupStream(facts, encoded(rows, key)));
  });

  app.post(ROTATION_PATH, async () => {
    const rotation = await rotateKey(clock, store);
    log.info(rotation, "the key was rotated");
    return rotation;
  });

  // Nothing is loaded or counted until somebody asks.
  let measuring: Promise<{ contentType: string; metrics(): Promise<string> }> | undefined;
  app.get("/metrics", needs("viewer"), async (_request, reply) => {
    measuring ??= import("./metrics/registry.ts").then(({ startMeasuring }) => startMeasuring(app.server, parts));
    const registry = await measuring;
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
