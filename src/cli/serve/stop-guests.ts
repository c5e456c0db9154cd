// For a host's shutdown. Nothing is recorded, so the guests start again once their host is back and has its orders.
import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../runtime/log.ts";
import { driversIn, runDaemon } from "./daemon.ts";
import { HOST_FILE, HostFile } from "./host-file.ts";

export function stopGuests(options: { data: string }): Promise<void> {
  return runDaemon("info", async ({ environment, onStop }) => {
    const data = path.resolve(options.data);
    if (!existsSync(path.join(data, HOST_FILE)))
      throw new Error(`${data} is not the data folder of an agent or server`);
    // While the lock is held, no agent can take a stopped guest for a dead one and start it again.
    const hostFile = new HostFile(data);
    onStop(() => hostFile.close());
    const stops: Array<Promise<string | undefined>> = [];
    for (const driver of Object.values(driversIn(data, environment, {}))) {
      onStop(() => driver.close());
      for (const { tags, running } of (await driver.inventory()).vms) {
        if (!running) continue;
        const stopped = driver.stopVm(tags.id, hostFile.shutdownTimeoutOf(tags.id)).then(
          () => void environment.log.info({ machine: tags.name, namespace: tags.namespace }, "stopped"),
          (error) => `${tags.name} did not stop: ${messageOf(error)}`,
        );
        stops.push(stopped);
      }
    }
    const failures = (await Promise.all(stops)).filter(Boolean);
    if (failures.length > 0) throw new Error(failures.join("; "));
  });
}
