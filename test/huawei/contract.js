// The driver contract on one throwaway cluster, which is torn down at the end.
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { HuaweiDriver } from "../../src/drivers/huawei/driver.ts";
import { Cluster } from "../../src/resources/registry.ts";
import { driverContract } from "../drivers/contract.js";
import { driverRig } from "../support/guest-driver.js";

export function huaweiContract({ environment, fetch, account, zone, image }) {
  const { accessKey, secretKey, ...where } = account;
  const order = {
    ...{ name: "contract", identity: randomUUID(), known: true, networks: [], members: [], strays: [] },
    spec: Cluster.spec.parse({
      cidr: "10.1.0.0/16",
      natGateway: false,
      huawei: { ...where, credentials: { secret: "none" } },
    }),
    credentials: { accessKey, secretKey },
    pools: { local: { zone, architecture: "amd64", volumeType: "GPSSD" } },
  };
  const options = { environment, order, fetch, onThrottled() {} };
  const janitor = new HuaweiDriver(options);

  async function empty() {
    const { vms, disks } = await new HuaweiDriver(options).inventory();
    await janitor.inventory();
    for (const { tags } of vms) await janitor.stopVm(tags.id, 0).then(() => janitor.removeVm(tags.id));
    await janitor.inventory();
    for (const { tags } of disks) await janitor.removeDisk(tags.id);
  }

  beforeAll(async () => expect((await janitor.build(() => true, true)).problems).toEqual([]));
  afterAll(() => empty().then(() => janitor.tearDown()));

  const open = async () => {
    onTestFinished(empty);
    return { rig: await driverRig(HuaweiDriver, options), image: { huawei: { name: image } } };
  };
  driverContract(open, { moves: false, trash: false, startsAtCreation: true, unit: 4 * 2 ** 30 });
}
