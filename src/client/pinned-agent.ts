import https from "node:https";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import { fingerprintOf } from "../runtime/fingerprint.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;

export class WrongServerError extends Error {}

/** Trusts one key and no authority. A request gets its socket only after the check, so no token leaks before it. */
export class PinnedAgent extends https.Agent {
  readonly #fingerprint: string;

  constructor(fingerprint: string) {
    super({ keepAlive: true });
    this.#fingerprint = fingerprint;
  }

  override createConnection(
    options: https.RequestOptions,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const socket = tls.connect({ ...(options as tls.ConnectionOptions), rejectUnauthorized: false });
    const failed = (error: Error): void => done?.(error, socket);
    const tooSlow = (): void => void socket.destroy(new Error("no answer in time"));
    socket.once("error", failed).setTimeout(HANDSHAKE_TIMEOUT_MS, tooSlow);
    socket.once("secureConnect", () => {
      const certificate = socket.getPeerX509Certificate();
      if (!certificate || fingerprintOf(certificate) !== this.#fingerprint)
        return void socket.destroy(new WrongServerError("its certificate is not the one that the token was made for"));
      socket.off("error", failed).setTimeout(0, tooSlow);
      done?.(null, socket);
    });
  }
}
