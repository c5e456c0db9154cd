// A move needs calls and several byte streams over one connection, which is what HTTP/2 is. The sender is the client.
import { once } from "node:events";
import http2, { type ClientHttp2Session, type Http2Session, type Http2Stream } from "node:http2";
import type net from "node:net";
import { type Duplex, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { MIB } from "../../../resources/quantity.ts";
import type { Clock } from "../../../runtime/clock.ts";
import { messageOf } from "../../../runtime/log.ts";

const WINDOW_BYTES = 4 * MIB;
const OPTIONS = { settings: { initialWindowSize: WINDOW_BYTES, maxFrameSize: MIB / 4 }, maxSessionMemory: 128 };
const PING_EVERY_MS = 1000;
/** A guest may be paused while the other host is waited for, so a cut must be noticed soon. */
const SILENCE_MS = 15_000;
const LOST = "the connection to the other host was lost";

/** Calls `onLost` once, when the connection closes or falls silent. */
function supervise(clock: Clock, session: Http2Session, peer: Duplex, onLost: () => void): void {
  let cancel = (): void => {};
  const ping = (): void => {
    cancel = clock.after(SILENCE_MS, () => peer.destroy());
    session.ping((error) => {
      cancel();
      if (!error && !peer.destroyed) cancel = clock.after(PING_EVERY_MS, ping);
    });
  };
  session.on("error", () => {}).once("close", () => peer.destroy());
  session.once("remoteSettings", () => {
    cancel();
    session.setLocalWindowSize(WINDOW_BYTES);
    ping();
  });
  cancel = clock.after(SILENCE_MS, () => peer.destroy());
  // Left to go on, the session may write while the connection is being shut down, which Node takes for a fatal bug.
  peer.prependOnceListener("end", () => session.destroy());
  peer.once("close", () => {
    cancel();
    session.destroy();
    onLost();
  });
}

/** Joins a stream to one of QEMU's sockets. QEMU must see the end of it however the stream ends, or it would wait for ever. */
export function splice(stream: Http2Stream, socket: net.Socket): void {
  socket
    .on("error", () => {})
    .pipe(stream)
    .pipe(socket);
  stream.once("close", () => (stream.readableEnded ? socket.end() : socket.destroy()));
  socket.once("close", () => stream.end().resume());
  if (stream.destroyed) socket.destroy();
}

export class Caller {
  readonly #session: ClientHttp2Session;
  readonly #lost = new AbortController();

  constructor(clock: Clock, peer: Duplex) {
    if (peer.destroyed) throw new Error(LOST);
    this.#session = http2.connect("http://peer", { ...OPTIONS, createConnection: () => peer });
    supervise(clock, this.#session, peer, () => this.#lost.abort(new Error(LOST)));
  }

  /** Aborts when the connection is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  open(path: string): http2.ClientHttp2Stream {
    if (this.#session.destroyed || this.#session.closed) throw new Error(LOST);
    return this.#session.request({ ":method": "POST", ":path": `/${path}` }).on("error", () => {});
  }

  call<T>(path: string, message: object = {}): Promise<T> {
    return this.upload(path, Readable.from([Buffer.from(JSON.stringify(message))]));
  }

  async upload<T>(path: string, body: Readable): Promise<T> {
    const stream = this.open(path);
    body.on("error", () => stream.close(http2.constants.NGHTTP2_CANCEL)).pipe(stream);
    const reply = await text(stream)
      .then(JSON.parse)
      .catch(() => undefined);
    body.destroy();
    if (!reply) throw body.errored ?? new Error(LOST);
    if (reply.refusal) throw new Error(`on the other host: ${reply.refusal}`);
    return reply.result;
  }
}

/** Resolves to the reply, or to `TAKEN` if it has made the stream its own. */
export type Handler = (path: string[], stream: Http2Stream) => Promise<unknown>;
export const TAKEN = Symbol("taken");

/** Answers calls until the connection ends, and resolves once no handler is at work. */
export async function answer(clock: Clock, peer: Duplex, handle: Handler): Promise<void> {
  if (peer.destroyed) return;
  const working: Array<Promise<void>> = [];
  const server = http2.createServer(OPTIONS);
  server.on("session", (session) => supervise(clock, session, peer, () => {}));
  server.on("stream", (stream, headers) => {
    // A faulty frame may have ended it before it is announced.
    if (stream.on("error", () => {}).destroyed || stream.closed) return;
    stream.respond();
    const outcome = handle((headers[":path"] ?? "").split("/").slice(1), stream).then(
      (result) => (result === TAKEN ? undefined : { result }),
      (error) => ({ refusal: messageOf(error) }),
    );
    working.push(outcome.then((reply) => void (reply && stream.end(JSON.stringify(reply)))));
  });
  server.emit("connection", peer);
  await once(peer, "close").catch(() => {});
  await Promise.all(working);
}
