// Finding a vm's server, and changing it. Each change resolves once the list of servers shows it.
import { sameJson } from "../../resources/same-json.ts";
import type { Collection } from "./collection.ts";
import { means } from "./errors.ts";
import type { Server } from "./model.ts";
import { metadataFor, recordIn, type ServerRecord, vmIdOf } from "./server-record.ts";
import type { Site } from "./site.ts";

const TASK = "OS-EXT-STS:task_state";
const STOPPING = "powering-off";
const ACTION = "POST /v1/{p}/cloudservers/action";

export interface Found {
  server: Server;
  record: ServerRecord;
}

export function isRunning({ status }: Server): boolean {
  return /^(ACTIVE|MIGRATING|(HARD_)?REBOOT)$/.test(status);
}

/** A guest may ignore a shutdown for ever, so that counts as rest. */
export function isAtRest(server: Server): boolean {
  return !/^(RE)?BUILD$|RESIZE$|REBOOT$/.test(server.status) && (server[TASK] || STOPPING) === STOPPING;
}

/** Its creation failed, so it never ran and holds nothing. */
export function isStillborn(server: Server): boolean {
  return server.status === "ERROR" && !server["OS-SRV-USG:launched_at"] && recordIn(server)?.starts === 0;
}

export function attachedTo(server: Server): NonNullable<Server["os-extended-volumes:volumes_attached"]> {
  return server["os-extended-volumes:volumes_attached"] ?? [];
}

export class Servers {
  readonly all: Collection<Server>;
  readonly #site: Site;
  /** By the server's id, the records that could not be written because the endpoint lacks that call. */
  readonly #unwritten = new Map<string, ServerRecord>();

  constructor(site: Site) {
    this.#site = site;
    this.all = site.collection("server");
  }

  /** As last listed, without those that failed to be made or have no record. */
  async seen(): Promise<Found[]> {
    return (await this.all.seen()).flatMap((server) => {
      const record = this.#recordOf(server);
      return record && !isStillborn(server) ? { server, record } : [];
    });
  }

  /** Once it is at rest. Undefined only if there certainly is none, and nothing is left of a failed one either. */
  async find(id: string): Promise<Found | undefined> {
    for (const listed of await this.all.matching((each) => vmIdOf(each) === id)) {
      const server = await this.all.until(listed.id, (each) => !each || isAtRest(each), `over the server ${listed.id}`);
      if (!server) continue;
      const record = this.#recordOf(server);
      if (!record) throw new Error(`drover's metadata and tags on server ${server.id} have been damaged`);
      if (!isStillborn(server)) return { server, record };
      await this.remove(server);
    }
    return undefined;
  }

  async get(id: string): Promise<Found> {
    const found = await this.find(id);
    if (!found) throw new Error(`there is no vm ${id}`);
    return found;
  }

  async change(
    { id }: Server,
    route: string,
    body: object | undefined,
    isDone: (server: Server) => boolean,
    what: string,
    ids: string[] = [],
  ): Promise<void> {
    const hasEnded = (server?: Server): boolean => !!server && isDone(server) && isAtRest(server);
    await this.all.change(id, { route, ids: [id, ...ids], body }, hasEnded, what);
  }

  async note({ server, record }: Found, fields: Partial<ServerRecord>): Promise<void> {
    const next = { ...record, ...fields };
    if (sameJson(record, next)) return;
    const isNoted = (each: Server): boolean => sameJson(recordIn(each), next);
    const route = "POST /v1/{p}/cloudservers/{id}/metadata";
    try {
      await this.change(server, route, { metadata: metadataFor(next) }, isNoted, "writing the server's metadata");
    } catch (error) {
      if (!means(error, "noSuchApi")) throw error;
      this.#unwritten.set(server.id, next);
    }
  }

  start(server: Server): Promise<void> {
    return this.change(
      server,
      ACTION,
      { "os-start": { servers: [{ id: server.id }] } },
      isRunning,
      "starting the server",
    );
  }

  async stop(server: Server, timeoutMs: number): Promise<void> {
    const { id } = server;
    const { clock } = this.#site;
    const stop = (type: string): object => ({ "os-stop": { type, servers: [{ id }] } });
    if (timeoutMs > 0) {
      if (server[TASK] !== STOPPING) await this.all.send({ route: ACTION, body: stop("SOFT") });
      const deadline = clock.elapsed() + timeoutMs;
      const hasEnded = (each?: Server): boolean => !each || !isRunning(each) || clock.elapsed() >= deadline;
      const after = await this.all.until(id, hasEnded, "shutting the guest down", timeoutMs);
      if (!after || !isRunning(after)) return;
    }
    await this.change(server, ACTION, stop("HARD"), (each) => !isRunning(each), "stopping the server");
  }

  resize(server: Server, flavorRef: string): Promise<void> {
    const isResized = ({ flavor }: Server): boolean => flavor.id === flavorRef;
    return this.change(
      server,
      "POST /v1.1/{p}/cloudservers/{id}/resize",
      { resize: { flavorRef } },
      isResized,
      "resizing the server",
    );
  }

  /** Its boot disk goes with it. Its other disks, its ports and their addresses have lives of their own. */
  async remove(server: Server): Promise<void> {
    const body = { servers: [{ id: server.id }], delete_volume: false, delete_publicip: false };
    await this.all.removeBy(server, { route: "POST /v1/{p}/cloudservers/delete", body }, "deleting the server");
    this.#unwritten.delete(server.id);
  }

  #recordOf(server: Server): ServerRecord | undefined {
    return this.#unwritten.get(server.id) ?? recordIn(server);
  }
}
