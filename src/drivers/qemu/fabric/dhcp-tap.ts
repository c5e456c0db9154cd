// Answers DHCP on a bridge. Node cannot open a tap, so a QEMU without a machine passes its frames on.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { answerDhcp, type Lease } from "../dhcp-message.ts";
import { QEMU } from "../programs.ts";

const LENGTH_BYTES = 4;

export class DhcpTap {
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  /** Resolves once the tap is there. */
  readonly started: Promise<void>;

  constructor(tap: string, leaseOf: (mac: string) => Lease | undefined) {
    const netdevs = [
      `tap,id=tap,ifname=${tap},script=no,downscript=no,vnet_hdr=off`,
      "socket,id=server,fd=3",
      "hubport,id=one,hubid=0,netdev=tap",
      "hubport,id=other,hubid=0,netdev=server",
    ];
    const qemu = "-machine none -nodefaults -no-user-config -display none -qmp stdio".split(" ");
    // Unlike a guest, it must die with this process, or it would keep the tap from the next one.
    const args = ["--pdeathsig", "KILL", QEMU, ...qemu, ...netdevs.flatMap((netdev) => ["-netdev", netdev])];
    const child = spawn("setpriv", args, { stdio: ["pipe", "pipe", "pipe", "pipe"] });
    this.#child = child;
    const complaint = Promise.all([text(child.stderr), once(child, "exit")]).then(([said]) => said.trim(), String);
    this.#exited = complaint;
    const failed = complaint.then((said) => Promise.reject(new Error(`cannot answer DHCP: ${said}`)));
    this.started = Promise.race([once(child.stdout, "data"), failed]).then(() => void child.stdout.resume());
    const frames = child.stdio[3] as Duplex;
    let unread = Buffer.alloc(0);
    frames.on("error", () => {});
    frames.on("data", (chunk: Buffer) => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= LENGTH_BYTES && unread.length >= LENGTH_BYTES + unread.readUInt32BE()) {
        const end = LENGTH_BYTES + unread.readUInt32BE();
        const reply = answerDhcp(unread.subarray(LENGTH_BYTES, end), leaseOf);
        unread = unread.subarray(end);
        if (!reply || frames.writableNeedDrain) continue;
        const length = Buffer.alloc(LENGTH_BYTES);
        length.writeUInt32BE(reply.length);
        frames.write(Buffer.concat([length, reply]));
      }
    });
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#exited;
  }
}
