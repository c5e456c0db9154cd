import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const QEMU = "qemu-system-x86_64";
export const QEMU_IMG = "qemu-img";

/** Runs a program to its end, without a shell, and resolves to what it printed. */
export async function run(program: string, args: string[], timeoutMs: number = 120_000): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: timeoutMs, killSignal: "SIGKILL" })).stdout;
  } catch (cause) {
    const { code, stderr, message } = cause as { code?: string; stderr?: string; message: string };
    const advice = program.startsWith("qemu")
      ? "install QEMU (on Debian and Ubuntu: apt-get install qemu-system-x86 qemu-utils)"
      : "install iproute2";
    throw new Error(code === "ENOENT" ? `${program} was not found: ${advice}` : stderr?.trim() || message, { cause });
  }
}
