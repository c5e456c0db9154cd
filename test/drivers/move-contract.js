// What the agent may count on when a vm moves between two hosts of one driver.
import { duplexPair } from "node:stream";
import { expect, test } from "vitest";
import { MIB } from "../../src/resources/quantity.ts";
import { diskSpec, nicSpec, vmConfig, vmTags } from "../support/guest-specs.js";

/** Runs both ends as the agents would. `onBytes` sees what is sent, and may cut the connection. */
export async function transfer(from, to, { tags, config, live }, onBytes) {
  const ends = duplexPair();
  const cut = () => ends.map((end) => end.destroy());
  const write = ends[0]._write.bind(ends[0]);
  ends[0]._write = (chunk, encoding, done) => {
    onBytes?.(chunk, cut);
    if (!ends[0].destroyed) write(chunk, encoding, done);
  };
  const departure = { live, shutdownTimeoutMs: 0, disks: config.disks.map(({ id }) => id) };
  const received = to.driver.moves.receive({ tags, config }, ends[1]).catch((error) => error);
  try {
    await from.driver.moves.send(tags.id, departure, ends[0]);
  } finally {
    cut();
    await received;
  }
}

export const nextPlacement = (tags) => ({ ...tags, pool: `pool-${tags.placement + 1}`, placement: tags.placement + 1 });

export function moveContract(open) {
  async function twoHosts() {
    const [{ rig: from, image }, { rig: to }] = [await open(), await open()];
    const config = vmConfig({ bootDiskBytes: 16 * MIB, disks: [diskSpec("data", 24)], nics: [nicSpec("eth0", 2)] });
    const first = vmTags("web");
    const id = await from.start("web", { image }, config, first);
    return { from, to, id, config, first, tags: nextPlacement(first), before: await from.driver.observeVm(id) };
  }

  test.each([true, false])("a vm arrives with its disks, and runs only once claimed (live: %s)", async (live) => {
    const { from, to, id, config, tags, before } = await twoHosts();
    await transfer(from, to, { tags, config, live });
    const disks = [config.disks[0].id];
    expect((await from.reopen()).vms[0].transit).toEqual({ direction: "out", disks });
    expect((await to.reopen()).vms[0].transit).toEqual({ direction: "in", disks });
    for (const rig of [from, to]) await expect(rig.driver.startVm(id, config)).rejects.toThrow("being moved");
    await to.driver.moves.claim(tags, [{ ...config.disks[0], pool: tags.pool }]);
    const arrived = await to.reopen();
    expect(arrived.vms).toMatchObject([{ tags, bootDisk: { bytes: 16 * MIB } }]);
    expect(arrived.vms[0].transit).toBeUndefined();
    expect(arrived.vms[0].hardware).toEqual(before.hardware);
    expect(arrived.vms[0].running).toEqual(live ? before.running : undefined);
    expect(arrived.disks).toMatchObject([{ tags: { id: disks[0], pool: tags.pool }, bytes: 24 * MIB }]);
    await to.driver.startVm(id, config);
  });

  test("a guest that was sent in full can go on at its old host, and be sent again", async () => {
    const { from, to, id, config, first, tags, before } = await twoHosts();
    await transfer(from, to, { tags, config, live: true });
    await from.reopen();
    await from.driver.moves.claim(first, config.disks);
    expect(await from.driver.observeVm(id)).toEqual(before);
    await transfer(from, (await open()).rig, { tags: nextPlacement(tags), config, live: true });
  });

  test("a host that has one of the disks refuses, and the guest is not stopped for nothing", async () => {
    const { from, to, id, config, tags, before } = await twoHosts();
    await to.driver.ensureDisk({ ...config.disks[0], bytes: 8 * MIB });
    await expect(transfer(from, to, { tags, config, live: false })).rejects.toThrow("already");
    expect((await from.driver.observeVm(id)).running).toEqual(before.running);
    expect(await to.driver.inventory()).toMatchObject({ vms: [], disks: [{ bytes: 8 * MIB }] });
  });

  test("a cut connection fails the copy, and the guest goes on", async () => {
    const { from, to, id, config, first, tags, before } = await twoHosts();
    await expect(transfer(from, to, { tags, config, live: true }, (_, cut) => cut())).rejects.toThrow("was lost");
    await from.driver.moves.claim(first, config.disks);
    expect(await from.driver.observeVm(id)).toEqual(before);
  });
}
