import { X509Certificate } from "node:crypto";
import https from "node:https";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import { fingerprintOf } from "../runtime/fingerprint.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;

export class WrongServerError extends Error {}

export function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

/** The keys of those certificates that are a server's own rather than an authority's. They outlast a renewal. */
export function pinsIn(pem: string): string[] {
  return certificatesIn(pem)
    .map((each) => new X509Certificate(each))
    .flatMap((each) => (each.ca ? [] : fingerprintOf(each)));
}

/** Trusts these keys, and no authority but `ca`. A request gets its socket only after the check, so no token leaks before it. */
export class PinnedAgent extends https.Agent {
  readonly #pins: string[];

  constructor(pins: string[], ca?: string) {
    super({ keepAlive: true, ca });
    this.#pins = pins;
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
      const { ca } = this.options;
      if (!(ca && socket.authorized) && !(certificate && this.#pins.includes(fingerprintOf(certificate)))) {
        const trusted = ca ? "was given to trust" : "the token was made for";
        return void socket.destroy(new WrongServerError(`its certificate is not the one that ${trusted}`));
      }
      socket.off("error", failed).setTimeout(0, tooSlow);
      done?.(null, socket);
    });
  }
}
