// kubectl sends no token over plain HTTP. So a plain port also answers a client that starts a TLS handshake.
import type { Server } from "node:http";
import type { Socket } from "node:net";
import { createServer, type Server as TlsServer } from "node:tls";
import { type Log, messageOf } from "../../runtime/log.ts";
import type { TlsSource } from "../tls.ts";

/** The type of TLS's first record. No HTTP request starts with it. */
const HANDSHAKE = 0x16;

/** Call it before anything else listens for connections. Only a connection's first bytes pass through here. */
export function alsoSpeakTls(server: Server, open: () => Promise<TlsSource>, patienceMs: number, log: Log): void {
  const [speakHttp] = server.listeners("connection") as [(socket: Socket) => void];
  let secure: Promise<TlsServer> | undefined;

  async function startTls(): Promise<TlsServer> {
    const source = await open();
    const started = createServer({ ...source.pair, handshakeTimeout: patienceMs }, speakHttp.bind(server));
    source.onChange = (pair): void => started.setSecureContext(pair);
    return started.on("tlsClientError", (_, socket) => socket.destroy());
  }

  async function speakTls(socket: Socket): Promise<void> {
    // As on an HTTPS server. A handshake that the client gives up would otherwise stay open.
    socket.allowHalfOpen = false;
    try {
      secure ??= startTls();
      const started = await secure;
      if (!socket.destroyed) started.emit("connection", socket);
    } catch (error) {
      secure = undefined;
      socket.destroy();
      log.error({ cause: messageOf(error) }, "a client asked for TLS");
    }
  }

  server.off("connection", speakHttp).on("connection", (socket: Socket) => {
    const drop = (): void => void socket.destroy();
    socket.on("error", drop).on("end", drop).setTimeout(patienceMs, drop);
    socket.once("data", (first: Buffer) => {
      socket.off("end", drop).setTimeout(0, drop).pause().unshift(first);
      if (first[0] === HANDSHAKE) return void speakTls(socket);
      speakHttp.call(server, socket);
      socket.off("error", drop).resume();
    });
  });
}
