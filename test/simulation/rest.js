// Once faults stop, the hosts must come to hold what the store says, and then nothing more may happen.
import { declareMissingSources, resumeAll } from "./traffic/operator.js";
import { conditionOf, isLive, isReady, keyOf } from "./world/record.js";
import { executes } from "./world/site.js";

/** Longer than any poll, and out of step with them all. */
const LOOK_EVERY_MS = 70_333;
/** The longest rest after failed moves, and a jump of the clock on top. */
const MOST_LOOKS = 40;
const FINISHED = ["Pending", "Running", "Stopped"];

export function countTimers({ servers, hosts }) {
  return [...servers, ...hosts].reduce((sum, { clock }) => sum + clock.pending, 0);
}

/** A guest that a lost store does not know keeps the volume that it has, and the host keeps trying. */
function isKeptOutByStray({ hasLostStore }, machine) {
  return hasLostStore && /is in use by (another )?vm/.test(conditionOf(machine)?.message);
}

function* unfinishedMachine(world, machine, copies) {
  const { metadata, spec, status } = machine;
  const key = keyOf(metadata);
  const { reason, message } = conditionOf(machine) ?? {};
  if (!isLive(machine)) return yield "is still being deleted";
  // An older store expects what has since been removed.
  if (["Lost", "Drifted"].includes(reason) && (world.facts.since("vanished", key) || world.hasLostStore)) return;
  if (isKeptOutByStray(world, machine)) return;
  // Its own vm stays off beside a stray of its name.
  const hasStray = world.record.all("Stray").some(({ heir, vm }) => heir === `Machine/${key}` && vm?.size);
  if (hasStray && status.pool && copies.filter(({ vm }) => executes(vm)).length === 1) return;
  if (!FINISHED.includes(status.state) || !reason || reason === "Scheduling") yield `is ${status.state}: ${message}`;
  if (!status.pool) {
    if (/was lost or restored/.test(message)) yield "still waits for hosts to report";
    return;
  }
  const pool = world.record.get("MachinePool", status.pool);
  const own = copies.filter(({ vm, site }) => site.name === pool.spec.host && vm.tags.pool === status.pool);
  if (own.length === 0 || (copies.length > 1 && !world.hasLostStore)) return yield `has ${copies.length} copies`;
  const running = own.find(({ vm }) => executes(vm))?.vm.running;
  if (Boolean(running) !== (spec.power !== "Off")) yield `should be ${spec.power ?? "On"}`;
  const evicting = conditionOf(machine, "Evicting");
  const mustLeave = world.facts.since("evicting", status.pool, Infinity);
  if (mustLeave !== Boolean(evicting)) yield mustLeave ? "does not say why it stays" : "says that it has to leave";
  if (["Queued", "Retrying"].includes(evicting?.reason) && !/maxUnavailable/.test(evicting.message))
    yield `has yet to leave: ${evicting.message}`;
  if (reason === "Waiting" || !running) return;
  if (!isReady(machine)) yield `is not ready: ${message}`;
  const isMember = metadata.owner?.type === "parent";
  if (running.size.cpus !== world.record.cpusOf(machine) && !isMember) yield "has another size than its class";
  if (running.disks.length !== (spec.volumes?.length ?? 0)) yield "has other disks than it declares";
  if (running.nics.length !== (spec.networkInterfaces?.length ?? 0)) yield "has other interfaces than it declares";
}

function* unfinished(world) {
  const { record, sites, hasLostStore } = world;
  const copies = sites.flatMap((site) => site.all("vm").map((vm) => ({ site, vm, key: keyOf(vm.tags) })));
  for (const { name, tip } of world.repositories)
    if (record.get("Source", name)?.status.attemptedRevision !== tip.revision) yield `Source ${name} lags behind`;
  for (const [key, machine] of record.table("Machine")) {
    const own = copies.filter((copy) => copy.key === key);
    for (const lack of unfinishedMachine(world, machine, own)) yield `Machine ${key} ${lack}`;
  }
  for (const [key, pool] of record.table("MachinePool")) {
    const placed = record.all("Machine").filter(({ status }) => status.pool === key);
    if (pool.status.resources.machines !== placed.length && !hasLostStore) yield `MachinePool ${key} miscounts`;
    if (conditionOf(pool).status === "Unknown") yield `MachinePool ${key} is Unknown`;
  }
  for (const [key, set] of record.table("MachineSet")) {
    const members = record.all("Machine").filter(({ metadata }) => metadata.owner?.uid === set.metadata.uid);
    if (!isLive(set)) yield `MachineSet ${key} is still being deleted`;
    else if (isReady(set) && members.length !== set.spec.replicas) yield `MachineSet ${key} miscounts`;
  }
  for (const [key, volume] of record.table("Volume"))
    if (!isLive(volume) && !volume.status.machine && !isKeptOutByStray(world, volume))
      yield `Volume ${key} is still being deleted`;
  // What a lost store does not know is left alone.
  if (hasLostStore) return;
  // What is out of the trash waits on its host until its machine has all that it needs.
  const isRestored = (key) => world.facts.since("restored", key.replace(/-own$/, ""));
  for (const { key } of copies)
    if (!record.get("Machine", key)?.status.pool && !isRestored(key)) yield `a vm of ${key} is left behind`;
  for (const site of sites) {
    for (const { tags } of site.all("disk")) {
      const pool = record.get("MachinePool", record.get("Volume", keyOf(tags))?.status.pool);
      if ((!pool || pool.spec.host !== site.name) && !isRestored(keyOf(tags)))
        yield `a disk of ${keyOf(tags)} is left behind`;
    }
  }
}

/** How many timers there may be besides those of an empty fleet: one for each thing that waits for a time. */
function timersExcused(world) {
  const { record } = world;
  const waiting = ["Drift", "Episode"].flatMap((kind) => record.all(kind));
  waiting.push(...[...record.all("Machine"), ...record.all("Volume")].filter((row) => isKeptOutByStray(world, row)));
  const forTrash = 1;
  return forTrash + waiting.length + record.all("MachineSet").filter((set) => !isReady(set)).length;
}

/** Resolves to what happened in one more look, if anything did. */
async function stirring(world, spanMs) {
  const { server, disk, record } = world;
  const [{ revision }, { runs }] = [disk, server];
  await world.run(spanMs);
  if (disk.revision !== revision) return "it still writes";
  if (server.runs !== runs) return "a controller still runs";
  return record.all("Recovery").length > 0 && record.all("MachinePool").length > 0
    ? "it is still recovering"
    : undefined;
}

/** Without reasons and messages, which may name any one of several causes. */
function standingOf(row) {
  if (!row) return "gone";
  const { conditions, hold, errors, ...status } = row.status;
  return JSON.stringify([status, conditions.map((each) => [each.type, each.status])]);
}

/** A controller that missed a change would make up for it after a restart. */
async function restartChangesNothing(world) {
  const before = world.record.copy();
  // Strays are renewed at each hello, and what the members of a set wait for depends on which is looked at first.
  if (before.all("Stray").length > 0 || !before.all("MachineSet").every(isReady)) return undefined;
  world.crashServer(world.server, 0);
  await world.run(6000);
  for (const kind of ["Machine", "MachineSet", "Volume", "NetworkInterface", "Source", "MachinePool"]) {
    for (const key of new Set([...before.table(kind).keys(), ...world.record.table(kind).keys()])) {
      const [was, is] = [before, world.record].map((record) => standingOf(record.get(kind, key)));
      if (was !== is) return `a restart changed ${kind} ${key} from ${was} to ${is}`;
    }
  }
}

export async function comeToRest(world, timersWhenEmpty) {
  world.stopFaults();
  let unrest = "it has only just begun";
  for (let looks = 0; unrest && looks < MOST_LOOKS && !world.violation; looks++) {
    declareMissingSources(world);
    resumeAll(world);
    unrest = (await stirring(world, LOOK_EVERY_MS)) ?? unfinished(world).next().value;
    if (!unrest && countTimers(world) > timersWhenEmpty + timersExcused(world)) unrest = "a settled object has a timer";
    if (unrest) world.note(`not at rest: ${unrest}`);
  }
  if (!unrest) world.tell("atRest");
  unrest ??= await restartChangesNothing(world);
  if (unrest) world.fail("rest", unrest);
}
