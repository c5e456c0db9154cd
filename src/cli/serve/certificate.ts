// The server's certificate: the operator's own, or a generated one. Either is taken up anew when its files change.
import { createPrivateKey, createPublicKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { existsSync, readFileSync, unwatchFile, watchFile } from "node:fs";
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import path from "node:path";
import { createSecureContext } from "node:tls";
import type { KeyAndCertificate, TlsSource } from "../../api/tls.ts";
import { CERTIFICATE_FILE } from "../../client/connection.ts";
import { writeDurably } from "../../runtime/durable-file.ts";
import type { Environment } from "../../runtime/environment.ts";
import { fingerprintOf, pinOf } from "../../runtime/fingerprint.ts";
import { messageOf } from "../../runtime/log.ts";
import { WorkQueue } from "../../runtime/work-queue.ts";
import { TLS_KEY_FILE } from "./data-folder.ts";

const DAY_MS = 86_400_000;
const LIFE_MS = 3650 * DAY_MS;
const LAST_STRETCH_MS = 14 * DAY_MS;
const POLL_MS = 500;
const NAME = "drover";

export interface CertificateOptions {
  tlsCert?: string;
  tlsKey?: string;
}

async function generate(key: string, host: string, now: number): Promise<string> {
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each?.map(({ address }) => address) ?? []);
  const altNames = [...new Set([host, hostname(), "localhost", ...addresses])].map((name) =>
    isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
  );
  const { default: selfsigned } = await import("selfsigned");
  const { cert } = await selfsigned.generate([{ name: "commonName", value: NAME }], {
    keyPair: { privateKey: key, publicKey: String(createPublicKey(key).export({ type: "spki", format: "pem" })) },
    keyType: createPrivateKey(key).asymmetricKeyType === "ec" ? "ec" : "rsa",
    algorithm: "sha256",
    // A client's clock may be behind.
    notBeforeDate: new Date(now - DAY_MS),
    notAfterDate: new Date(now + LIFE_MS),
    extensions: [{ name: "subjectAltName", altNames }],
  });
  return cert;
}

export class ServerCertificate implements TlsSource {
  readonly file: string;
  pair!: KeyAndCertificate;
  onChange: TlsSource["onChange"];
  readonly #environment: Environment;
  readonly #host: string;
  readonly #keyFile: string;
  readonly #nextKeyFile: string;
  readonly #mayGenerate: boolean;
  readonly #looks: WorkQueue<"look">;
  readonly #look = (): void => this.#looks.add("look");

  static async open(
    environment: Environment,
    data: string,
    host: string,
    options: CertificateOptions,
  ): Promise<ServerCertificate> {
    const certificate = new ServerCertificate(environment, data, host, options);
    await certificate.#load();
    // By polling, which also follows the links that renewal tools swap.
    for (const file of [certificate.file, certificate.#keyFile])
      watchFile(file, { interval: POLL_MS, persistent: false }, certificate.#look);
    return certificate;
  }

  private constructor(environment: Environment, data: string, host: string, { tlsCert, tlsKey }: CertificateOptions) {
    if (!tlsCert !== !tlsKey) throw new Error("--tls-cert and --tls-key go together");
    this.#environment = environment;
    this.#host = host;
    this.file = path.resolve(tlsCert ?? path.join(data, CERTIFICATE_FILE));
    this.#keyFile = path.resolve(tlsKey ?? path.join(data, TLS_KEY_FILE));
    this.#nextKeyFile = path.join(data, "tls.next.key");
    this.#mayGenerate = !tlsCert;
    this.#looks = new WorkQueue<"look">(environment, {
      handle: () => this.#load(),
      onError: (_, error) =>
        environment.log.warn({ cause: messageOf(error) }, "keeping the certificate that is in use"),
      firstRetryMs: POLL_MS,
      longestRetryMs: DAY_MS / 24,
    });
  }

  pins(): string[] {
    const pin = pinOf(this.pair.cert);
    if (!pin || !existsSync(this.#nextKeyFile)) return pin ? [pin] : [];
    return [pin, fingerprintOf({ publicKey: createPublicKey(readFileSync(this.#nextKeyFile)) })];
  }

  stop(): void {
    this.#looks.stop();
    for (const file of [this.file, this.#keyFile]) unwatchFile(file, this.#look);
  }

  async #load(): Promise<void> {
    const { log } = this.#environment;
    let pair: KeyAndCertificate;
    try {
      if (this.#mayGenerate && this.#isDue()) await this.#renew();
      pair = { key: readFileSync(this.#keyFile, "utf8"), cert: readFileSync(this.file, "utf8") };
      createSecureContext(pair);
      if (!new X509Certificate(pair.cert).checkPrivateKey(createPrivateKey(pair.key)))
        throw new Error("the key is not the certificate's");
    } catch (cause) {
      throw new Error(`cannot use the certificate ${this.file} with the key ${this.#keyFile}: ${messageOf(cause)}`);
    }
    const { validTo } = new X509Certificate(pair.cert);
    if (this.#endsSoon(validTo)) log.warn({ file: this.file, validTo }, "the certificate is near or past its end");
    const isRenewed = this.pair !== undefined && this.pair.cert !== pair.cert;
    this.pair = pair;
    this.#looks.addAfter("look", DAY_MS);
    if (!isRenewed) return;
    this.onChange?.(pair);
    log.info({ validTo }, "serving a new certificate");
  }

  #endsSoon(validTo: string): boolean {
    return Date.parse(validTo) - this.#environment.clock.now() < LAST_STRETCH_MS;
  }

  /** Only a certificate that was generated here is ever replaced. */
  #isDue(): boolean {
    if (!existsSync(this.file)) return true;
    const certificate = new X509Certificate(readFileSync(this.file));
    return (
      certificate.subject === `CN=${NAME}` &&
      pinOf(String(certificate)) !== undefined &&
      this.#endsSoon(certificate.validTo)
    );
  }

  /** Clients pin the key, so it is kept. */
  async #renew(): Promise<void> {
    if (!existsSync(this.#keyFile)) {
      const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      await writeDurably(this.#keyFile, privateKey.export({ type: "pkcs8", format: "pem" }));
    }
    const key = readFileSync(this.#keyFile, "utf8");
    await writeDurably(this.file, await generate(key, this.#host, this.#environment.clock.now()));
  }
}
