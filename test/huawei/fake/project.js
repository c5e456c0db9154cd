// What one project of the fake holds, and how it changes with time. Fields that begin with _ never reach a reply.
import { createHash } from "node:crypto";
import { insist, Refusal } from "./refusal.js";

const NOT_FOUND = {
  vpc: "VPC.0003",
  subnet: "VPC.0202",
  group: "VPC.0603",
  rule: "VPC.9904",
  port: "VPC.9904",
  eip: "VPC.0504",
  gateway: "NAT.0105",
  snat: "NAT.0209",
  balancer: "ELB.8904",
  listener: "ELB.8904",
  pool: "ELB.8904",
  monitor: "ELB.8904",
  member: "ELB.8904",
  keypair: "Ecs.0314",
  server: "Ecs.0114",
  volume: "EVS.2000",
};
const TOKEN_LIFE_MS = 8 * 3_600_000;

export class Project {
  /** The most of each sort. What is not named has no limit. */
  quotas = {};
  jobs = new Map();
  #held = new Map(Object.keys(NOT_FOUND).map((sort) => [sort, new Map()]));
  #changes = [];
  #tokens = new Map();
  #serial = 0;

  constructor({ clock, stepMs, listLagMs, pageSize }) {
    Object.assign(this, { clock, stepMs, listLagMs, pageSize });
  }

  serial() {
    return ++this.#serial;
  }

  newId() {
    const digits = createHash("md5").update(`${this.serial()}`).digest("hex");
    return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }

  /** Does something once so many steps of time have passed. */
  later(change, steps = 1) {
    this.#changes.push({ at: this.clock.now() + steps * this.stepMs, change });
  }

  catchUp() {
    const due = this.#changes.filter(({ at }) => at <= this.clock.now()).sort((one, other) => one.at - other.at);
    if (due.length > 0) this.#changes = this.#changes.filter(({ at }) => at > this.clock.now());
    for (const { change } of due) change();
  }

  add(sort, fields) {
    const item = { id: this.newId(), ...fields, _since: this.clock.now() };
    this.#held.get(sort).set(item.id, item);
    return item;
  }

  remove(sort, { id }) {
    this.#held.get(sort).delete(id);
  }

  find(sort, id) {
    return this.#held.get(sort).get(id);
  }

  get(sort, id) {
    return insist(this.find(sort, id), 404, NOT_FOUND[sort], `the ${sort} does not exist`);
  }

  all(sort, fields = {}) {
    const wanted = Object.entries(fields);
    return [...this.#held.get(sort).values()].filter((item) => wanted.every(([name, value]) => item[name] === value));
  }

  /** By sort, leaving out the empty ones. */
  everything() {
    return Object.fromEntries(
      [...this.#held].flatMap(([sort, { size }]) => (size > 0 ? [[sort, this.all(sort)]] : [])),
    );
  }

  /** Starts from what another project holds, which must be at rest. */
  copy(other) {
    this.#held = structuredClone(other.#held);
    this.#serial = other.#serial;
  }

  checkQuota(sort, status, code) {
    insist(this.#held.get(sort).size < (this.quotas[sort] ?? Infinity), status, code, `the ${sort} quota is used up`);
  }

  /** What a list shows: nothing new, and only what matches. `filters` reads each parameter's values off an item. */
  listed(sort, query, filters = {}) {
    for (const name of query.keys())
      insist(name in filters || ["limit", "marker", "offset"].includes(name), 400, "APIGW.0201", `no filter ${name}`);
    const asked = Object.entries(filters).filter(([name]) => query.has(name));
    return this.all(sort).filter(
      (item) =>
        item._since + this.listLagMs <= this.clock.now() &&
        asked.every(([name, read]) => [read(item)].flat().some((value) => query.getAll(name).includes(value))),
    );
  }

  /** The page after the marker. It may be shorter than was asked for, and still not be the last. */
  page(items, query, most = 2000) {
    const limit = Number(query.get("limit") ?? most);
    insist(limit >= 1 && limit <= most, 400, "APIGW.0201", "the limit is out of range");
    const marker = query.get("marker") ?? "";
    const rest = items.filter(({ id }) => id > marker).sort((one, other) => (one.id < other.id ? -1 : 1));
    const shown = rest.slice(0, Math.min(limit, this.pageSize));
    return { shown, next: rest.length > shown.length ? shown.at(-1).id : undefined };
  }

  pageWithInfo(plural, items, query) {
    const { shown, next } = this.page(items, query);
    return { [plural]: shown, page_info: { current_count: shown.length, next_marker: next } };
  }

  /** Starts a job that does its work later. The work fails the job by refusing. */
  job(service, work, entities = {}, steps = 1) {
    const job = { job_id: this.newId(), status: "RUNNING", entities: {}, _service: service };
    this.jobs.set(job.job_id, job);
    this.later(() => {
      try {
        work();
        Object.assign(job, { status: "SUCCESS", entities: { sub_jobs: [{ status: "SUCCESS", entities }] } });
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const sub = { status: "FAIL", entities, error_code: error.code, fail_reason: error.message };
        Object.assign(job, { status: "FAIL", error_code: null, fail_reason: null, entities: { sub_jobs: [sub] } });
      }
    }, steps);
    return { job_id: job.job_id };
  }

  /** The same client token and body give the first result again. */
  once({ headers, text }, create) {
    const token = headers["x-client-token"];
    if (token === undefined) return create();
    insist(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(token), 400, "Ecs.0123", "the client token is malformed");
    const first = this.#tokens.get(token) ?? { text, at: this.clock.now(), result: create() };
    this.#tokens.set(token, first);
    insist(this.clock.now() - first.at < TOKEN_LIFE_MS, 400, "Ecs.0124", "the client token has expired");
    insist(first.text === text, 400, "Ecs.0122", "the client token was used with another body");
    return first.result;
  }
}

/** Filters that compare a field of the same name. */
export function byFields(names) {
  return Object.fromEntries(names.split(" ").map((name) => [name, (item) => item[name]]));
}
