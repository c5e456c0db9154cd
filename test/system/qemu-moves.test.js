// Live moves of a real guest that go wrong at the worst moments.
import { expect, test, vi } from "vitest";
import { Receiver } from "../../src/drivers/qemu/moves/receive.ts";
import { MIB } from "../../src/resources/quantity.ts";
import { nextPlacement, transfer } from "../drivers/move-contract.js";
import { guestProcesses } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { qemuRig } from "../support/guest-images.js";
import { diskSpec, vmConfig, vmTags } from "../support/guest-specs.js";

/** Checks that the disk holds the last number that it wrote, then writes the next. */
const COUNTER = `#!/bin/sh
until disk=$(grep -lx late /sys/block/vd*/serial); do sleep 0.2; done
disk=/dev/$(echo $disk | cut -d/ -f4)
n=
while :; do
  [ "$(dd if=$disk bs=512 count=1 iflag=direct 2>/dev/null | tr -d '\\0')" = "$n" ] || echo BROKEN
  n=$((n + 1))
  echo $n | dd of=$disk bs=512 conv=sync,fsync oflag=direct 2>/dev/null
  echo "COUNT $n"
done
`;

test("a guest goes on with its data wherever a live move breaks, and then moves with a hot-plugged disk", async () => {
  const { rig: from, image } = await qemuRig();
  const config = vmConfig({ disks: [diskSpec("late")] });
  const first = vmTags("counter");
  const id = await from.start("counter", { image, userData: COUNTER }, vmConfig(), first);
  await from.driver.ensureDisk(config.disks[0]);
  await from.driver.attachDisk(id, config.disks[0]);
  async function expectCounting(rig) {
    const count = async () => (await rig.logs(id)).match(/COUNT/g)?.length ?? 0;
    const before = await count();
    await eventually(async () => expect(await count()).toBeGreaterThan(before + 1));
    expect((await rig.logs(id)).match(/GUEST-READY|BROKEN/g)).toEqual(["GUEST-READY"]);
  }
  await expectCounting(from);

  const killQemu = (_, to) => guestProcesses(to.folder).map(({ pid }) => process.kill(pid, "SIGKILL"));
  const faults = [
    { when: ({ bytes }) => bytes > 30 * MIB, strike: (cut) => cut() },
    { when: ({ call }) => call === "disks-done", strike: (cut) => cut() },
    { when: ({ call }) => call === "disks-done", strike: killQemu },
    { when: ({ call }) => call === "finish", strike: (cut) => cut() },
  ];
  const tags = nextPlacement(first);
  for (const { when, strike } of faults) {
    const { rig: to } = await qemuRig();
    let bytes = 0;
    let cutter;
    const onBytes = (chunk, cut) => {
      cutter = cut;
      bytes += chunk.length;
      if (when({ bytes })) strike(cut, to);
    };
    const { handle } = Receiver.prototype;
    const spy = vi.spyOn(Receiver.prototype, "handle").mockImplementation(function (path, stream) {
      if (when({ call: path[0] })) strike(cutter, to);
      return handle.call(this, path, stream);
    });
    await expect(transfer(from, to, { tags, config, live: true }, onBytes)).rejects.toThrow();
    spy.mockRestore();
    await from.reopen();
    await from.driver.moves.claim(first, config.disks);
    await to.driver.stopVm(id, 0);
    await expectCounting(from);
  }

  const { rig: to } = await qemuRig();
  await transfer(from, to, { tags, config, live: true });
  await to.driver.moves.claim(tags, config.disks);
  await expectCounting(to);
});
