// What the agent may count on from every driver. Running it on QEMU too keeps the simulated driver honest.
import { expect, test } from "vitest";
import { MIB } from "../../src/resources/quantity.ts";
import { diskSpec, nicSpec, vmConfig, vmTags } from "../support/guest-specs.js";
import { moveContract } from "./move-contract.js";

const tagsOf = ({ id, namespace, name, pool }) => ({ id, namespace, name, pool });

function trashContract(open) {
  test("what is in the trash is listed, comes back whole however often it is asked for, and can be purged", async () => {
    const { rig, image } = await open();
    const disk = diskSpec("data");
    const id = await rig.create("web", { image }, vmConfig({ disks: [disk] }));
    const before = await rig.reopen();
    const orders = [
      { id, sort: "vm" },
      { id: disk.id, sort: "disk" },
    ];
    const discard = async () => {
      await rig.driver.removeVm(id, { trash: true });
      await rig.driver.removeDisk(disk.id, { trash: true });
      await rig.reopen();
    };
    await discard();
    expect(
      (await rig.driver.trash.list()).toSorted((one, other) => (one.bytes ?? 0) - (other.bytes ?? 0)),
    ).toMatchObject([{ tags: before.vms[0].tags }, { tags: tagsOf(disk), bytes: disk.bytes }]);
    for (const verb of ["restore", "restore", "purge"]) for (const order of orders) await rig.driver.trash[verb](order);
    expect([await rig.reopen(), await rig.driver.trash.list()]).toEqual([before, []]);
    await discard();
    await rig.driver.trash.purge(orders[0]);
    expect([await rig.driver.trash.has(id), await rig.driver.trash.has(disk.id)]).toEqual([false, true]);
    await expect(rig.driver.trash.restore(orders[0])).rejects.toThrow("not in its host's trash");
  });
}

/**
 * `open` resolves to a rig, and to an image with a disk of at most 16 units whose guest gives up devices when asked.
 * The traits say what the driver lacks, and in how many bytes its disks are measured.
 */
export function driverContract(open, { moves = true, trash = true, startsAtCreation = false, unit = MIB } = {}) {
  const sized = (device) => ({ ...diskSpec(device), bytes: 8 * unit });
  if (moves) moveContract(open);
  if (trash) trashContract(open);

  test("it offers a trash and moves only if it has them", async () => {
    const { driver } = (await open()).rig;
    expect([driver.trash !== undefined, driver.moves !== undefined]).toEqual([trash, moves]);
  });

  test("a new driver holds nothing, and what is absent can be removed again", async () => {
    const { rig } = await open();
    const { id } = vmTags("absent");
    expect(await rig.driver.inventory()).toEqual({ vms: [], disks: [] });
    expect(await rig.driver.observeVm(id)).toBeUndefined();
    expect(await rig.driver.observeDisk(id)).toBeUndefined();
    await rig.driver.removeVm(id, { trash: true });
    await rig.driver.removeDisk(id, { trash: true });
    await expect(rig.driver.startVm(id, vmConfig())).rejects.toThrow();
    await expect(rig.driver.openStream(id, { to: "logs" })).rejects.toThrow();
  });

  test(`a vm is made once, tagged and ${startsAtCreation ? "running" : "off"}`, async () => {
    const { rig, image } = await open();
    const [tags, config] = [vmTags("web", { placement: 3 }), vmConfig({ nics: [nicSpec("eth0", 2)] })];
    await rig.create("web", { image }, config, tags);
    await rig.create("web", { image }, config, tags);
    const { vms } = await rig.reopen();
    expect(vms).toMatchObject([{ tags, nics: config.nics }]);
    expect(vms[0].running !== undefined).toBe(startsAtCreation);
    expect(await rig.driver.observeVm(tags.id)).toEqual(vms[0]);
  });

  test("a disk grows, never shrinks, and is there after a restart", async () => {
    const { rig } = await open();
    const disk = sized("data");
    for (const units of [8, 32, 16]) await rig.driver.ensureDisk({ ...disk, bytes: units * unit });
    expect((await rig.reopen()).disks).toEqual([{ tags: tagsOf(disk), bytes: 32 * unit }]);
  });

  test("a boot disk grows and never shrinks, whether or not the vm runs", async () => {
    const { rig, image } = await open();
    const config = vmConfig({ bootDiskBytes: 16 * unit });
    const id = await rig.create("web", { image }, config);
    const sizeAfter = async (units) => {
      await rig.driver.growBootDisk(id, units * unit);
      return (await rig.driver.observeVm(id)).bootDisk.bytes / unit;
    };
    await rig.driver.stopVm(id, 0);
    expect([await sizeAfter(8), await sizeAfter(32)]).toEqual([16, 32]);
    await rig.driver.startVm(id, config);
    expect([await sizeAfter(8), await sizeAfter(64)]).toEqual([32, 64]);
  });

  test("a running vm outlives the driver, and starting it again changes nothing", async () => {
    const { rig, image } = await open();
    const config = vmConfig({ disks: [sized("data")], nics: [nicSpec("eth0", 2)] });
    const id = await rig.start("web", { image }, config);
    const { running } = await rig.driver.observeVm(id);
    const disks = [{ id: config.disks[0].id, device: "data" }];
    expect(running).toEqual({ bootId: expect.any(String), size: config.size, egress: false, disks, nics: config.nics });
    expect((await rig.reopen()).vms[0].running).toEqual(running);
    await rig.driver.startVm(id, config);
    expect((await rig.driver.observeVm(id)).running).toEqual(running);
  });

  test("each start has a new boot id and the size that it was given", async () => {
    const { rig, image } = await open();
    const id = await rig.start("web", { image });
    const first = (await rig.driver.observeVm(id)).running;
    await rig.driver.stopVm(id, 0);
    await rig.driver.stopVm(id, 0);
    expect((await rig.driver.observeVm(id)).running).toBeUndefined();
    const size = { cpus: 1.5, memoryBytes: 200_000_000 };
    await rig.driver.startVm(id, vmConfig({ size }));
    const second = (await rig.driver.observeVm(id)).running;
    expect(second.size).toEqual(size);
    expect(second.bootId).not.toBe(first.bootId);
  });

  test("disks and NICs are plugged and unplugged live, and each step can be repeated", async () => {
    const { rig, image } = await open();
    const [disk, nic] = [sized("data"), nicSpec("eth0", 2)];
    const id = await rig.start("web", { image });
    const { bootId } = (await rig.driver.observeVm(id)).running;
    await rig.driver.ensureDisk(disk);
    for (const _twice of [1, 2]) {
      await rig.driver.attachDisk(id, disk);
      await rig.driver.attachNic(id, nic);
    }
    await rig.driver.ensureDisk({ ...disk, bytes: 64 * unit });
    const { vms, disks } = await rig.reopen();
    expect(vms[0].running).toMatchObject({ bootId, disks: [{ id: disk.id, device: "data" }], nics: [nic] });
    expect(disks[0].bytes).toBe(64 * unit);
    for (const _twice of [1, 2]) {
      await rig.driver.detachDisk(id, disk.id);
      await rig.driver.detachNic(id, nic.device);
    }
    expect((await rig.driver.observeVm(id)).running).toMatchObject({ bootId, disks: [], nics: [] });
    await rig.driver.ensureDisk({ ...disk, bytes: 128 * unit });
    await rig.driver.removeDisk(disk.id, { trash: false });
    expect(await rig.driver.observeDisk(disk.id)).toBeUndefined();
  });

  test.each([true, false])("what is in use is not removed, and a vm leaves its disks (trash: %s)", async (trash) => {
    const { rig, image } = await open();
    const disk = sized("data");
    const id = await rig.start("web", { image }, vmConfig({ disks: [disk] }));
    await rig.reopen();
    await expect(rig.driver.removeDisk(disk.id, { trash })).rejects.toThrow();
    await expect(rig.driver.removeVm(id, { trash })).rejects.toThrow();
    await rig.driver.stopVm(id, 0);
    await rig.driver.removeVm(id, { trash });
    expect(await rig.driver.inventory()).toMatchObject({ vms: [], disks: [{ tags: tagsOf(disk) }] });
    await rig.driver.removeDisk(disk.id, { trash });
    await rig.driver.sweep([]);
    expect(await rig.reopen()).toEqual({ vms: [], disks: [] });
  });
}
