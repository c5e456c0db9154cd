// logs and console: a machine's serial port.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { connect } from "../connect.ts";
import { type Scope, selectMachine } from "../selection.ts";
import { exitWhenUnread, print, tell } from "../terminal.ts";

const CTRL_RIGHT_BRACKET = 0x1d;

/** After piped input ends, the guest has this long to say more. */
const QUIET_MS = 2000;

export async function logs(word: string, scope: Scope): Promise<void> {
  const machine = selectMachine(word, scope);
  const output = await connect().logs(machine);
  exitWhenUnread();
  // Replayed on a terminal, a guest's escape sequences would clear the screen or type answers into the shell.
  if (process.stdout.isTTY) for await (const line of createInterface({ input: output })) print(line);
  else
    await once(
      output.on("data", (bytes) => process.stdout.write(bytes)),
      "end",
    );
}

export async function attachConsole(word: string, scope: Scope): Promise<void> {
  const machine = selectMachine(word, scope);
  const guest = await connect().console(machine);
  const { stdin, stdout } = process;
  exitWhenUnread();
  if (stdin.isTTY) {
    tell(`Connected to ${machine.name}. Ctrl-] leaves.`);
    stdin.setRawMode(true);
  }
  guest.pipe(stdout);
  guest.on("end", () => guest.destroy());
  stdin.on("data", (typed: Buffer) => {
    const leaveAt = typed.indexOf(CTRL_RIGHT_BRACKET);
    if (leaveAt >= 0) {
      stdin.pause();
      guest.write(typed.subarray(0, leaveAt), () => guest.destroy());
    } else if (!guest.write(typed)) {
      stdin.pause();
      guest.once("drain", () => stdin.resume());
    }
  });
  stdin.on("end", () => {
    const quiet = setTimeout(() => guest.destroy(), QUIET_MS).unref();
    guest.on("data", () => quiet.refresh());
  });
  try {
    await once(guest, "close");
  } finally {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  }
  if (stdin.isTTY) tell(`\nLeft the console of ${machine.name}.`);
}
