// What goes wrong. Each fault ends by itself after a while.
import { DISK_FAULTS, FREEZE } from "../world/disk.js";
import { isReady, keyOf } from "../world/record.js";
import { fence } from "./operator.js";

/** Sets a property for a while. */
function during(world, target, property, value, usual) {
  target[property] = value;
  world.mendLater(() => {
    target[property] = usual;
  });
}

/** An action that returns false found nothing to strike. */
function onHost(strike) {
  return (world) => {
    const up = world.hosts.filter(({ isOff }) => !isOff);
    const host = world.dice.pick(up.filter(({ site }) => site.isCopying)) ?? world.dice.pick(up);
    if (!host) return false;
    world.note(`host ${host.name} is struck`);
    return strike(world, host);
  };
}

function partition(world, host, cutMs) {
  if (host.isCut) return false;
  host.cut();
  world.mendLater(() => host.isOff || host.heal(), cutMs);
}

/** For long enough that the operator, or the fencing command, steps in. */
function loseHost(world, host) {
  const { dice, settings } = world;
  const graces = settings.hasFenceCommand ? 7 : 1.3;
  const awayMs = Math.round(settings.graceMs * (graces + dice.fraction()));
  if (dice.chance(0.5)) world.powerOff(host, awayMs);
  else if (partition(world, host, awayMs) === false) return false;
  if (!settings.hasFenceCommand) world.mendLater(() => fence(world), settings.graceMs * 1.25);
}

function freeze(world, clock) {
  clock.freeze();
  world.mendLater(() => clock.thaw());
}

function jumping(sign) {
  return (world) => {
    const { clock } = world.dice.pick([world.server, world.server, ...world.hosts]);
    during(world, clock, "skewMs", sign * world.dice.pick([1000, 70_000, 600_000]), 0);
  };
}

function killGuest(world) {
  const site = world.dice.pick(world.sites);
  const vm = world.dice.pick(site.all("vm").filter(({ running }) => running));
  if (!vm) return false;
  site.isDeaf = world.dice.chance(0.4);
  site.killGuest(vm);
  site.isDeaf = false;
}

/** Only of a machine at rest: what no server has heard of cannot be missed. */
function loseDisk(world) {
  const site = world.dice.pick(world.sites);
  const isAtRest = ({ tags, running, transit }) => {
    const machine = world.record.get("Machine", keyOf(tags));
    return running && !transit && isReady(machine) && machine.status.state === "Running";
  };
  const vm = world.dice.pick(site.all("vm").filter(isAtRest));
  if (!vm || world.settings.losesStore) return false;
  site.killGuest(vm);
  site.damage(vm.tags.id, undefined);
  world.facts.mark("vanished", keyOf(vm.tags));
}

function loseStore(world, backup) {
  if (!world.settings.losesStore || world.hasLostStore) return false;
  world.crashServer();
  world.disk.restore(backup);
  world.isOnBackup = backup !== undefined;
  // The docs ask for the flag only when the server's own data folder is gone too.
  world.startsRestored = world.dice.chance(0.5);
}

/** Each is `[weight, action]`. */
export const FAULTS = {
  "server killed": [1, (world) => world.crashServer()],
  "server frozen": [0.5, (world) => freeze(world, world.server.clock)],
  "crash planned": [
    1.5,
    (world) => {
      world.writesToCrash = world.dice.between(1, 25);
      return false;
    },
  ],
  "append doomed": [
    3,
    ({ disk, dice }) => {
      Object.assign(disk, { fault: dice.pick(DISK_FAULTS), faultAfter: dice.between(0, 6) });
      return false;
    },
  ],
  "database down": [0.4, (world) => during(world, world.disk, "isDown", true, false)],
  "database emptied": [0.7, (world) => loseStore(world)],
  "database older": [
    3,
    (world) => {
      if (world.backup) return loseStore(world, world.backup);
      world.backup = world.disk.backup();
      return false;
    },
  ],
  "repository down": [0.5, (world) => during(world, world.dice.pick(world.repositories), "isDown", true, false)],
  "clock jumps forward": [0.6, jumping(1)],
  "clock jumps back": [0.6, jumping(-1)],
  partition: [1.5, onHost(partition)],
  "partition of all hosts": [0.3, (world) => world.hosts.map((host) => partition(world, host)).length > 0],
  "connection reset": [1, onHost((_, host) => host.resetConnections())],
  "network repeats": [0.5, onHost((world, host) => during(world, host, "repeating", 0.5, 0))],
  "agent restarted": [1.5, onHost((_, host) => void host.restart())],
  "agent frozen": [0.5, onHost((world, host) => freeze(world, host.clock))],
  "host loses power": [1.5, onHost((world, host) => world.powerOff(host))],
  "host lost": [2, onHost(loseHost)],
  "driver failing": [1.5, (world) => during(world, world.dice.pick(world.sites), "failing", 0.3, 0)],
  "guest dies": [1.5, killGuest],
  "vm vanishes": [0.4, loseDisk],
};

/** For long enough that the other server takes over, so that this one wakes up deposed. */
function deposing(strike, mend) {
  return (world) => {
    const { server, dice } = world;
    strike(server);
    world.mendLater(() => mend(server), dice.between(3000, 12_000));
  };
}

export const LEADER_FAULTS = {
  "freeze planned": [
    6,
    ({ disk }) => {
      disk.fault = FREEZE;
      return false;
    },
  ],
  "leader frozen": [
    6,
    deposing(
      ({ clock }) => clock.freeze(),
      ({ clock }) => clock.thaw(),
    ),
  ],
  "leader cut from the database": [
    4,
    deposing(
      (server) => Object.assign(server, { isCutFromDisk: true }),
      (server) => Object.assign(server, { isCutFromDisk: false }),
    ),
  ],
};
