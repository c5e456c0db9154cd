// Counts what the runs meet, since a pass proves nothing about what never happened.
import { addedBy, unpack } from "../../src/store/event-pages.ts";

export function situations(world) {
  return {
    onWrite(changes) {
      for (const { kind, before, after } of changes) {
        if (kind === "EventPage") {
          for (const { reason, message, involvedObject } of addedBy({ before, after }).map(unpack)) {
            const manner = reason === "Moved" ? message.slice(message.lastIndexOf(",")) : "";
            world.count(`seen: ${involvedObject.kind} ${reason}${manner}`);
          }
        } else if (kind === "Recovery" && !before) world.count("seen: recovery of a lost store");
        else if (kind === "Host" && after?.silence !== before?.silence && after?.silence)
          world.count(`seen: host ${after.silence}`);
        else if (kind === "Drift" && after && after.state !== before?.state) world.count(`seen: drift ${after.state}`);
      }
    },
  };
}
