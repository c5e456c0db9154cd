// The one load generator that every system gets. It shares the cores with them, so it does as little as it can.
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { Pool } from "undici";

export const MACHINE = { cpu: 2, memoryGiB: 4 };
export const POOL = { cpu: 64, memoryGiB: 256 };
export const MACHINES_PER_POOL = Math.min(POOL.cpu / MACHINE.cpu, POOL.memoryGiB / MACHINE.memoryGiB);
/** How many machines are added one at a time after the rest. */
export const SINGLES = 50;
export const BETWEEN_SINGLES_MS = 20;

const AT_A_TIME = 64;
const PATIENCE_MS = 60_000;
const ARRIVAL = '{"type":"ADDED"';

export const namesOf = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

export const forAll = (items, call) => pMap(items, call, { concurrency: AT_A_TIME });

/** Asks until the answer is neither an error nor falsy. */
export async function eventually(what, ask) {
  const started = performance.now();
  let cause;
  while (performance.now() - started < PATIENCE_MS) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
    await sleep(10);
  }
  throw new Error(`waited in vain for ${what}`, { cause });
}

export class Http {
  #pool;
  #headers;

  constructor(origin, { token, ca } = {}) {
    // The one further connection is the watch.
    this.#pool = new Pool(origin, { connections: AT_A_TIME + 1, connect: { ca }, bodyTimeout: 0, headersTimeout: 0 });
    this.#headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  }

  async #open(method, path, body, headers = this.#headers) {
    const response = await this.#pool.request({ method, path, headers, body: body && JSON.stringify(body) });
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${await response.body.text()}`);
    return response.body;
  }

  /** Leaves the answer unparsed. */
  async send(method, path, body) {
    await (await this.#open(method, path, body)).arrayBuffer();
    return true;
  }

  async get(path) {
    return (await this.#open("GET", path)).json();
  }

  /**
   * Follows a watch in Kubernetes' form, and resolves once it is open. The function that it gives waits for so many more
   * objects to match. A watch that the server ends is taken up from its last line.
   */
  async arrivals(path, accept = "application/json") {
    const openFrom = (version) =>
      this.#open("GET", `${path}&watch=1&resourceVersion=${version}`, undefined, { ...this.#headers, accept });
    let arrived = 0;
    let waiter;
    const follow = async (body, version) => {
      let [rest, last] = ["", ""];
      for await (const chunk of body) {
        const lines = (rest + chunk.latin1Slice()).split("\n");
        rest = lines.pop();
        for (last of lines) if (last.startsWith(ARRIVAL)) arrived++;
        if (arrived >= waiter?.total) waiter.resolve();
      }
      if (!last) return follow(await openFrom(version), version);
      const { type, object } = JSON.parse(last);
      if (type === "ERROR") throw new Error(`the watch failed: ${object.message}`);
      const { resourceVersion } = object.metadata;
      return follow(await openFrom(resourceVersion), resourceVersion);
    };
    void follow(await openFrom(0), 0);
    return (count) =>
      new Promise((resolve) => {
        waiter = { total: arrived + count, resolve };
      });
  }
}
