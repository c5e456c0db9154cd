import { keyOf } from "../world/record.js";
import { executes } from "../world/site.js";

export function neverTwice(world, broken) {
  const { clock, settings } = world;
  return {
    onSite() {
      const users = new Map();
      for (const site of world.sites) {
        for (const { tags, running } of site.all("vm").filter(executes)) {
          const where = `${keyOf(tags)} on ${site.name ?? "the server"}`;
          // A backup gives its machines the addresses that they had, which later guests may have been given.
          const addresses = world.isOnBackup ? [] : running.nics.map(({ ip }) => ip);
          const parts = [keyOf(tags), ...running.disks.map(({ id }) => id), ...addresses];
          for (const part of parts) {
            if (users.has(part)) broken(`${part} is used by ${users.get(part)} and by ${where}`);
            users.set(part, where);
          }
        }
      }
    },
    // The server's own downtime is not a host's silence.
    onFenceCommand(server, host) {
      const silentMs = clock.time - Math.max(host.answeredAt, server.startedAt);
      if (silentMs < 5 * settings.graceMs) broken(`host ${host.name} was powered off after ${silentMs} ms of silence`);
    },
  };
}
