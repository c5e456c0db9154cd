// The old QEMU's part of a live move: disks are mirrored over NBD, then memory follows, and the guest is paused
// for the last of both. QEMU never lets it go on by itself once all has been sent; `resume` does.
import { once } from "node:events";
import fs from "node:fs/promises";
import net from "node:net";
import path from "node:path";
import { withFile } from "../../../runtime/durable-file.ts";
import type { QemuProcess } from "../process.ts";
import type { Vm } from "../vm.ts";
import { nodesOf, SOCKETS, type Tunnel } from "./cargo.ts";
import { type Caller, splice } from "./wire.ts";

/** Starts the name of each job and node that a move makes. */
const MIRROR = "mirror-";
const CLEANUP_TIMEOUT_MS = 30_000;
const MIGRATION_ENDED = [undefined, "none", "completed", "failed", "cancelled"];

interface Job {
  id: string;
  status: string;
  error?: string;
}

interface Migration {
  status?: string;
  "error-desc"?: string;
}

async function mirrorsIn(qemu: QemuProcess): Promise<Job[]> {
  return (await qemu.execute<Job[]>("query-jobs")).filter(({ id }) => id.startsWith(MIRROR));
}

/** While `use` runs, each connection that QEMU makes to the socket leads to the other QEMU. */
function withTunnel(vm: Vm, caller: Caller, tunnel: Tunnel, use: () => Promise<void>): Promise<void> {
  return withFile(vm.folder, "r", async ({ fd }) => {
    const sockets: net.Socket[] = [];
    const server = net.createServer({ allowHalfOpen: true }, (socket) => {
      sockets.push(socket);
      try {
        splice(caller.open(`tunnel/${tunnel}`), socket);
      } catch {
        socket.destroy();
      }
    });
    await fs.rm(path.join(vm.folder, SOCKETS[tunnel]), { force: true });
    await once(server.listen(`/proc/self/fd/${fd}/${SOCKETS[tunnel]}`), "listening");
    try {
      await use();
    } finally {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    }
  });
}

/** Ends the mirrors that are left, and closes their connections. */
async function dropMirrors(qemu: QemuProcess): Promise<void> {
  const areGone = async (): Promise<boolean> => {
    const jobs = await mirrorsIn(qemu);
    // A job that is ending by itself refuses, and is seen again in the next round.
    for (const { id, status } of jobs)
      await qemu.execute(status === "concluded" ? "job-dismiss" : "job-cancel", { id }).catch(() => {});
    return jobs.length === 0;
  };
  if (!(await qemu.waitFor(areGone, CLEANUP_TIMEOUT_MS))) throw new Error("QEMU does not stop copying the disks");
  for (const node of await qemu.execute<Array<{ "node-name": string }>>("query-named-block-nodes", { flat: true }))
    if (node["node-name"].startsWith(MIRROR)) await qemu.execute("blockdev-del", { "node-name": node["node-name"] });
}

async function switchOver(qemu: QemuProcess, nodes: string[], caller: Caller): Promise<void> {
  const until = (isDone: () => Promise<boolean>): Promise<boolean> =>
    qemu.waitFor(() => (caller.signal.aborted ? Promise.reject(caller.signal.reason) : isDone()), Infinity);
  const mirrorsAre = async (wanted: string): Promise<boolean> => {
    const jobs = await mirrorsIn(qemu);
    const broken = jobs.find(({ status, error }) => error || (status === "concluded" && wanted !== status));
    if (broken || jobs.length !== nodes.length) throw new Error(`a disk could not be copied: ${broken?.error}`);
    return jobs.every(({ status }) => status === wanted);
  };
  const memoryIs = async (wanted: string): Promise<boolean> => {
    const { status, "error-desc": cause = status } = await qemu.execute<Migration>("query-migrate");
    if (status === "failed" || status === "cancelled") throw new Error(`its memory could not be copied: ${cause}`);
    return status === wanted;
  };
  for (const node of nodes) {
    const [target, server] = [MIRROR + node, { type: "unix", path: SOCKETS.disks }];
    await qemu.execute("blockdev-add", { driver: "nbd", "node-name": target, server, export: node, discard: "unmap" });
    // The other host has the base image, so only what lies on top of it is copied.
    await qemu.execute("blockdev-mirror", {
      "job-id": target,
      device: node,
      target,
      sync: "top",
      "auto-dismiss": false,
    });
  }
  await until(() => mirrorsAre("ready"));
  const capabilities = ["pause-before-switchover", "auto-converge"].map((capability) => ({ capability, state: true }));
  await qemu.execute("migrate-set-capabilities", { capabilities });
  await qemu.execute("migrate", { uri: `unix:${SOCKETS.memory}` });
  await until(async () => (await mirrorsAre("ready")) && memoryIs("pre-switchover"));
  // Cancelling a mirror that is ready makes it write and flush what is left, and the guest is paused now.
  for (const node of nodes) await qemu.execute("block-job-cancel", { device: MIRROR + node });
  await until(() => mirrorsAre("concluded"));
  await dropMirrors(qemu);
  await caller.call("disks-done");
  await qemu.execute("migrate-continue", { state: "pre-switchover" });
  await until(() => memoryIs("completed"));
  await caller.call("memory-done");
}

export function migrate(vm: Vm, caller: Caller): Promise<void> {
  return withTunnel(vm, caller, "disks", () =>
    withTunnel(vm, caller, "memory", () => switchOver(vm.process(), nodesOf(vm.record), caller)),
  );
}

/** Lets the guest run here, at whatever point a move has left it. */
export async function resume(qemu: QemuProcess): Promise<void> {
  await qemu.execute("migrate_cancel");
  const hasEnded = async (): Promise<boolean> =>
    MIGRATION_ENDED.includes((await qemu.execute<Migration>("query-migrate")).status) &&
    (await qemu.execute<{ status: string }>("query-status")).status !== "finish-migrate";
  if (!(await qemu.waitFor(hasEnded, CLEANUP_TIMEOUT_MS))) throw new Error("QEMU does not stop copying the memory");
  await qemu.execute("cont");
  // Switches and bridges have to learn where the guest's addresses are now.
  await qemu.execute("announce-self", { initial: 50, max: 550, rounds: 5, step: 100 });
  await dropMirrors(qemu);
}
