// Counts what the runs meet, since a pass proves nothing about what never happened.
export function situations(world) {
  return {
    onWrite(changes) {
      for (const { kind, before, after } of changes) {
        if (kind === "Event" && after) {
          const manner = after.reason === "Moved" ? after.message.slice(after.message.lastIndexOf(",")) : "";
          world.count(`seen: ${after.involvedObject.kind} ${after.reason}${manner}`);
        } else if (kind === "Recovery" && !before) world.count("seen: recovery of a lost store");
        else if (kind === "Host" && after?.silence !== before?.silence && after?.silence)
          world.count(`seen: host ${after.silence}`);
        else if (kind === "Drift" && after && after.state !== before?.state) world.count(`seen: drift ${after.state}`);
      }
    },
  };
}
