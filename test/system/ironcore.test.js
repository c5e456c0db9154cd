// A repository in IronCore's dialect boots a real guest from a push, on an agent that goes by the pool's name.
import fs from "node:fs";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { startAgent } from "../support/agent.js";
import { makeRepository } from "../support/git.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { eventually } from "../support/guest-driver.js";
import { documents, EPHEMERAL_VIP, ironcore, ironMachine, templatedNic, templatedVolume } from "../support/ironcore.js";
import { manifest } from "../support/manifests.js";
import { kustomization, operations } from "../support/overlays.js";
import { scratch, startServer } from "../support/server.js";

const OCI = "registry.example/os/tiny:1.0";

/** Reading 30 blocks one by one takes a second and a half at 20 a second. */
const USER_DATA = `#!/bin/sh
disks=$(for d in /sys/block/vd*; do echo "$(cat $d/serial):$(($(cat $d/size) / 2048))"; done | grep -v drover_)
echo "SEES $(hostname) $(head -c 10 /dev/vda)" $disks $(ip -o -4 addr | awk '$4 ~ /^10[.]/ { print $4 }')
sleep 1
centis() { cut -d' ' -f1 /proc/uptime | tr -d .; }
start=$(centis)
dd if=/dev/vda of=/dev/null bs=4096 count=30 iflag=direct 2>/dev/null
echo "TOOK $(($(centis) - start)) END"
`;

const root = {
  volumeClassRef: { name: "slow" },
  resources: { storage: "16Mi" },
  dataSource: { osImage: { image: OCI } },
};
const FILES = {
  "infra/kustomization.yaml": kustomization({ resources: ["all.yaml"] }),
  "infra/all.yaml": documents(
    ironcore("MachinePool", "kvm-1", { spec: { providerID: "libvirt://kvm-1" } }),
    ironcore("MachineClass", "tiny", { capabilities: { cpu: 1, memory: "128Mi" } }),
    ironcore("VolumeClass", "slow", { capabilities: { iops: 20, tps: "10Mi" } }),
  ),
  "base/kustomization.yaml": kustomization({ resources: ["web.yaml"] }),
  "base/web.yaml": documents(
    ironcore("Network", "lan"),
    ironcore("Secret", "boot", { data: { "ignition.yaml": btoa(USER_DATA) } }, { creationTimestamp: null }),
    ironMachine("web", {
      ignitionRef: { name: "boot" },
      volumes: [templatedVolume("root", root)],
      networkInterfaces: [templatedNic("primary", { ips: [{ value: "10.0.0.1" }], virtualIP: EPHEMERAL_VIP })],
    }),
  ),
  "prod/web.yaml": ironcore("Machine", "web", {
    spec: { machineClassRef: { name: "tiny" }, guestConfig: { hostname: "front" } },
  }),
  "prod/kustomization.yaml": kustomization({
    namespace: "shop",
    resources: ["../infra", "../base"],
    patches: [
      { path: "web.yaml" },
      operations(
        { kind: "Machine" },
        { op: "add", path: "/spec/volumes/-", value: { name: "tmp", emptyDisk: { sizeLimit: "8Mi" } } },
      ),
    ],
  }),
};

const data = scratch();
afterAll(() => guestProcesses(data).map(({ pid }) => process.kill(pid, "SIGKILL")));

test("an overlay with ephemeral attachments boots, once an Image lists its OCI name", async () => {
  const images = scratch();
  for (const name of [TINY_GUEST.kernel, TINY_GUEST.initrd])
    fs.copyFileSync(path.join(tinyGuestFolder(), name), path.join(images, name));
  fs.writeFileSync(path.join(images, "root.raw"), "from-image".padEnd(2 ** 20, "\0"));
  const repository = makeRepository(scratch());
  repository.push({ "prod/kustomization.yaml": "resources: []" });
  const server = await startServer({ args: ["--repo", repository.bare, "--path", "prod", "--interval", "1h"] });
  await startAgent({ server, name: "kvm-1", data, args: ["--images", images] });
  const shows = (args, text) =>
    eventually(async () => expect((await server.drover([...args, "-n", "shop"])).stdout).toContain(text));

  repository.push(FILES);
  await shows(["get", "machines"], `Image ${OCI} does not exist`);
  repository.push({
    "prod/image.yaml": [manifest("Image", "tiny", { ...TINY_GUEST, disk: "root.raw", aliases: [OCI] })],
  });
  await shows(["logs", "web"], " END");
  const { stdout } = await server.drover(["logs", "web", "-n", "shop"]);
  expect(stdout).toContain("SEES front from-image root:16 tmp:8 10.0.0.1/8");
  expect(Number(/TOOK (\d+)/.exec(stdout)[1])).toBeGreaterThan(100);
  await shows(["get", "machines"], "Running   kvm-1");
});
