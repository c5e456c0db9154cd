import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { manifest } from "../support/manifests.js";
import { addHost } from "../support/simulated-hosts.js";
import { ACCOUNT } from "./fake/cloud.js";
import { cloudWorld, ENDPOINT, forTheFake } from "./world.js";

test("the spill-over example fills its host first, then one zone, and the other when that is sold out", async () => {
  const world = await cloudWorld();
  // A simulated host stands in for QEMU.
  await addHost(world, "kvm", { driverName: "qemu" });
  const text = ["pools", "workers"]
    .map((name) => readFileSync(`examples/spill-over/manifests/${name}.yaml`, "utf8"))
    .join("---\n");
  const manifests = parseAllDocuments(forTheFake(text, ENDPOINT).replace("driver: qemu", "driver: qemu\n  host: kvm"))
    .map((document) => document.toJS())
    .map(({ kind, metadata, spec }) => manifest(kind, metadata.name, spec));
  const { accessKey, secretKey } = ACCOUNT;
  await world.apply(
    manifests,
    manifest("Secret", "huawei", { stringData: { accessKey, secretKey } }, { namespace: "cloud" }),
  );
  const counts = () =>
    ["local", "cloud-a", "cloud-b"].map((name) => world.get("MachinePool", name).status.resources.machines);
  await world.untilReady();
  expect(counts()).toEqual([3, 2, 0]);

  world.cloud.failures.server = ({ availability_zone }) =>
    availability_zone === "az1" ? { code: "Ecs.0319" } : undefined;
  const set = manifests.find(({ kind }) => kind === "MachineSet");
  await world.apply({ ...set, spec: { ...set.spec, replicas: 6 } });
  await world.untilReady();
  expect([counts(), world.held("server").length, world.errors]).toEqual([[3, 2, 1], 3, []]);
});
