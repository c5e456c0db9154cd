import type { Duplex } from "node:stream";
import split from "split2";
import { messageOf } from "./log.ts";

const LONGEST_MESSAGE = 128 * 2 ** 20;

/** JSON messages over a socket, one to a line. Nothing is delivered once it has closed. */
export class Channel<Out> {
  /** Resolves to the reason. */
  readonly closed: Promise<string>;
  readonly #socket: Duplex;
  readonly #dependents = new Set<Duplex>();
  #onClose: ((reason: string) => void) | undefined;

  /** If `onMessage` throws, the channel closes. */
  constructor(socket: Duplex, onMessage: (message: unknown) => void) {
    this.#socket = socket;
    this.closed = new Promise((resolve) => {
      this.#onClose = resolve;
    });
    const hungUp = (): void => this.close("the other end hung up");
    socket.on("error", (error) => this.close(error.message)).on("close", hungUp);
    socket
      .pipe(split({ maxLength: LONGEST_MESSAGE }))
      .on("end", hungUp)
      .on("error", () => this.close("a message is too long"))
      .on("data", (line: string) => {
        try {
          if (this.isOpen) onMessage(JSON.parse(line));
        } catch (error) {
          // The parser's own message quotes the line, which may hold a secret.
          this.close(error instanceof SyntaxError ? "a message is not JSON" : messageOf(error));
        }
      });
    if (socket.destroyed) hungUp();
  }

  get isOpen(): boolean {
    return this.#onClose !== undefined;
  }

  send(message: Out): void {
    if (this.isOpen) this.#socket.write(`${JSON.stringify(message)}\n`);
  }

  /** Destroys the stream when the channel closes. */
  adopt(stream: Duplex): void {
    if (!this.isOpen) stream.destroy();
    this.#dependents.add(stream.once("close", () => this.#dependents.delete(stream)));
  }

  close(reason: string, lastWord?: Out): void {
    if (!this.#onClose) return;
    this.#onClose(reason);
    this.#onClose = undefined;
    for (const stream of this.#dependents) stream.destroy();
    if (lastWord) this.#socket.end(`${JSON.stringify(lastWord)}\n`, () => this.#socket.destroy());
    else this.#socket.destroy();
  }
}
