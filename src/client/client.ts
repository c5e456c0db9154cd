import type { Abortable } from "node:events";
import type { Duplex, Readable } from "node:stream";
import {
  API_ROOT,
  ApiError,
  type List,
  type ListOptions,
  type Status,
  type WatchEvent,
  type WriteOptions,
} from "../resources/api.ts";
import type { DrainForecast } from "../resources/drain.ts";
import type { Event } from "../resources/event.ts";
import type { HistoryEntry } from "../resources/history.ts";
import type { Kind, ManifestOf, ResourceOf } from "../resources/kind.ts";
import { fromWritten, toWritten } from "../resources/manifest.ts";
import { DEFAULT_NAMESPACE, type Manifest, type Named } from "../resources/object.ts";
import type { Judgement, Plan, ProposalAnswer, ProposedCommit, SourceInventory } from "../resources/plan.ts";
import { Machine, MachinePool, Source } from "../resources/registry.ts";
import type { Connection } from "./connection.ts";
import { type Call, errorFrom, Transport } from "./transport.ts";

export interface WatchOptions extends Omit<ListOptions, "limit" | "continue"> {
  /** Replay changes after this version. Without it, the watch starts with an ADDED for each object. */
  resourceVersion?: string;
  signal?: AbortSignal;
}

type Collection = Pick<Kind, "plural" | "namespaced">;
const EVENTS: Collection = { plural: "events", namespaced: true };

/** A URL would swallow these, and the call would then reach more objects than were meant. */
export function segment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new ApiError("BadRequest", `"${name}" is not a name`);
  return encodeURIComponent(name);
}

function collectionPath({ plural, namespaced }: Collection, namespace: string | undefined): string {
  return `${API_ROOT}${namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : ""}/${plural}`;
}

export function objectPath(kind: Kind, { name, namespace = DEFAULT_NAMESPACE }: Named): string {
  return `${collectionPath(kind, namespace)}/${segment(name)}`;
}

/** readline would also break at U+2028 on newer Node versions, and JSON leaves that unescaped. */
async function* linesOf(input: Readable): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of input.setEncoding("utf8")) {
    const lines = (unfinished + chunk).split("\n");
    unfinished = lines.pop() as string;
    yield* lines;
  }
}

/** The typed client of the HTTP API. Objects go in and come out with their fields under `spec`, whatever the kind. */
export class Client {
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
  }

  /** Includes sensitive values, which lists and watches leave out. */
  get<K extends Kind>(kind: K, named: Named): Promise<ResourceOf<K>> {
    return this.#object({ method: "GET", path: objectPath(kind, named) });
  }

  /** Like `get`, but undefined if the server says that there is no such object. */
  async find<K extends Kind>(kind: K, named: Named): Promise<ResourceOf<K> | undefined> {
    try {
      return await this.get(kind, named);
    } catch (error) {
      if (error instanceof ApiError && error.reason === "NotFound") return undefined;
      throw error;
    }
  }

  async list<K extends Kind>(kind: K, options: ListOptions & Abortable = {}): Promise<List<ResourceOf<K>>> {
    const list = await this.#list<ResourceOf<K>>(kind, options);
    return { ...list, items: list.items.map((item) => fromWritten<ResourceOf<K>>(item)) };
  }

  /** Ends when the connection does. Throws an ApiError "Expired" if the version is too old to replay from. */
  async *watch<K extends Kind>(kind: K, options: WatchOptions = {}): AsyncGenerator<WatchEvent<ResourceOf<K>>> {
    for await (const { type, object } of this.#watch<ResourceOf<K>>(kind, options)) {
      yield { type, object: fromWritten<ResourceOf<K>>(object) };
    }
  }

  /** Repeating a create with the same `metadata.uid` returns the object that the first one made. */
  create<K extends Kind>(kind: K, manifest: ManifestOf<K>, query: WriteOptions = {}): Promise<ResourceOf<K>> {
    const path = collectionPath(kind, manifest.metadata.namespace ?? DEFAULT_NAMESPACE);
    return this.#object({ method: "POST", path, query, body: toWritten(manifest) });
  }

  replace<K extends Kind>(kind: K, manifest: ManifestOf<K>, query: WriteOptions = {}): Promise<ResourceOf<K>> {
    return this.#object({ method: "PUT", path: objectPath(kind, manifest.metadata), query, body: toWritten(manifest) });
  }

  /** Applies a JSON merge patch to the written form. */
  patch<K extends Kind>(kind: K, named: Named, patch: object, query: WriteOptions = {}): Promise<ResourceOf<K>> {
    return this.#object({ method: "PATCH", path: objectPath(kind, named), query, body: patch });
  }

  /** Starts the deletion; the object may stay a while. With `uid`, an object that has another is refused. */
  delete<K extends Kind>(kind: K, named: Named & { uid?: string }, query: WriteOptions = {}): Promise<ResourceOf<K>> {
    const body = named.uid === undefined ? undefined : { preconditions: { uid: named.uid } };
    return this.#object({ method: "DELETE", path: objectPath(kind, named), query, body });
  }

  /** Creates or updates all the objects, or none. Effects are worked out only in a dry run. */
  apply(manifests: Manifest[], query: WriteOptions = {}): Promise<Plan> {
    return this.#transport.json({
      method: "POST",
      path: `${API_ROOT}/apply`,
      query,
      body: { items: manifests.map(toWritten) },
    });
  }

  /** Like a dry run of `apply`, but objects of a Source are judged as if it declared them so, unless `asApply`. */
  plan(manifests: Manifest[], query: { asApply?: boolean } = {}): Promise<Judgement> {
    return this.#transport.json({
      method: "POST",
      path: `${API_ROOT}/plan`,
      query,
      body: { items: manifests.map(toWritten) },
    });
  }

  inventory(name: string): Promise<SourceInventory> {
    return this.#transport.json({ method: "GET", path: `${objectPath(Source, { name })}/inventory` });
  }

  planCommit(name: string, body: ProposedCommit): Promise<ProposalAnswer> {
    return this.#transport.json({ method: "POST", path: `${objectPath(Source, { name })}/plan`, body });
  }

  /** Oldest first. */
  events(options: ListOptions = {}): Promise<List<Event>> {
    return this.#list(EVENTS, options);
  }

  watchEvents(options: WatchOptions = {}): AsyncGenerator<WatchEvent<Event>> {
    return this.#watch(EVENTS, options);
  }

  /** Looks for a new commit now, and resolves once it has been judged. */
  sync(name: string): Promise<ResourceOf<typeof Source>> {
    return this.#object({ method: "POST", path: `${objectPath(Source, { name })}/sync` });
  }

  /** Approves the hold with this digest, and resolves once the commit has been judged again. */
  approve(name: string, digest: string, breakFreeze?: boolean): Promise<ResourceOf<typeof Source>> {
    return this.#object({
      method: "POST",
      path: `${objectPath(Source, { name })}/approve`,
      body: { digest, breakFreeze },
    });
  }

  /** Newest first. */
  history(name: string): Promise<{ items: HistoryEntry[] }> {
    return this.#transport.json({ method: "GET", path: `${objectPath(Source, { name })}/history` });
  }

  /** Pins an earlier commit, the previous one unless named, and resolves once it has been judged. */
  rollback(name: string, revision?: string): Promise<ResourceOf<typeof Source>> {
    return this.#object({ method: "POST", path: `${objectPath(Source, { name })}/rollback`, body: { revision } });
  }

  /** Starts or changes the drain of a pool, and resolves at once with what it is expected to do. */
  drain(name: string, body: { allowRestart?: boolean } = {}, query: WriteOptions = {}): Promise<DrainForecast> {
    return this.#transport.json({ method: "POST", path: `${objectPath(MachinePool, { name })}/drain`, query, body });
  }

  undrain(name: string): Promise<ResourceOf<typeof MachinePool>> {
    return this.#object({ method: "POST", path: `${objectPath(MachinePool, { name })}/undrain` });
  }

  /** The machine's serial output so far. */
  logs(machine: Named): Promise<Readable> {
    return this.#transport.open({ method: "GET", path: `${objectPath(Machine, machine)}/logs` });
  }

  console(machine: Named): Promise<Duplex> {
    return this.#transport.upgrade(`${objectPath(Machine, machine)}/console`);
  }

  /** A connection to a TCP port of the guest. */
  dial(machine: Named, port: number): Promise<Duplex> {
    return this.#transport.upgrade(`${objectPath(Machine, machine)}/ports/${port}`);
  }

  close(): void {
    this.#transport.close();
  }

  async #object<T extends Manifest<object>>(call: Call): Promise<T> {
    return fromWritten<T>(await this.#transport.json(call));
  }

  #list<T>(collection: Collection, { namespace, signal, ...query }: ListOptions & Abortable): Promise<List<T>> {
    return this.#transport.json({ method: "GET", path: collectionPath(collection, namespace), query, signal });
  }

  async *#watch<T>(
    collection: Collection,
    { namespace, signal, ...query }: WatchOptions,
  ): AsyncGenerator<WatchEvent<T>> {
    const path = collectionPath(collection, namespace);
    const response = await this.#transport.open({ method: "GET", path, query: { ...query, watch: 1 }, signal });
    try {
      for await (const line of linesOf(response)) {
        const event: WatchEvent<T> | { type: "ERROR"; object: Status } = JSON.parse(line);
        if (event.type === "ERROR") throw errorFrom(event.object);
        yield event;
      }
    } finally {
      response.destroy();
    }
  }
}
