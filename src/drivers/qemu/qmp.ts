// A client for QEMU's machine protocol: one JSON object to a line, with replies matched by id.
import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";
import { withFile } from "../../runtime/durable-file.ts";

interface Message {
  id?: number;
  return?: unknown;
  error?: { desc: string };
  event?: string;
  data?: Record<string, unknown>;
}

/** Connects to a socket in a folder whose own path may be too long for a socket's address. */
export function connectIn(folder: string, name: string): Promise<net.Socket> {
  return withFile(folder, "r", async ({ fd }) => {
    const socket = net.connect(`/proc/self/fd/${fd}/${name}`);
    await once(socket, "connect");
    // A reset is followed by "close", which is what callers watch.
    return socket.on("error", () => {});
  });
}

export class Qmp {
  readonly closed: Promise<void>;
  readonly #socket: net.Socket;
  readonly #waiting = new Map<number | undefined, (reply: Message) => void>();
  #lastId = 0;

  constructor(socket: net.Socket, onEvent: (event: string, data?: Message["data"]) => void) {
    this.#socket = socket;
    this.closed = new Promise((resolve) => {
      socket.once("close", () => {
        for (const settle of this.#waiting.values()) settle({ error: { desc: "the connection to QEMU closed" } });
        resolve();
      });
    });
    createInterface({ input: socket })
      .on("error", () => {})
      .on("line", (line) => {
        try {
          const message: Message = JSON.parse(line);
          if (message.event) onEvent(message.event, message.data);
          else this.#waiting.get(message.id)?.(message);
        } catch {
          // QEMU died in the middle of a line.
          socket.destroy();
        }
      });
    // QEMU takes commands in order, so later ones need not wait for this reply.
    socket.write('{"execute":"qmp_capabilities"}\n');
  }

  execute<T>(command: string, args: object, signal: AbortSignal): Promise<T> {
    const id = ++this.#lastId;
    return new Promise<T>((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      this.#waiting.set(id, ({ error, return: result }) =>
        error ? reject(new Error(`${command}: ${error.desc}`)) : resolve(result as T),
      );
      this.#socket.write(`${JSON.stringify({ execute: command, arguments: args, id })}\n`, (error) => {
        if (error) reject(error);
      });
    }).finally(() => this.#waiting.delete(id));
  }

  close(): void {
    this.#socket.destroy();
  }
}
