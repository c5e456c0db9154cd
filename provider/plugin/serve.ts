// The life of a plugin process: the handshake, gRPC over mutual TLS on a private socket, and the ways it ends.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createSecureServer, createServer, type Http2SecureServer, type Http2Server } from "node:http2";
import { tmpdir } from "node:os";
import path from "node:path";
import protobuf from "protobufjs";
import { systemClock } from "../../src/runtime/clock.ts";
import { newIdentity } from "./certificate.ts";
import { diagnosticsOf } from "./diagnostics.ts";
import { answerCalls, type Method } from "./grpc.ts";
import { CALLS, MESSAGES, type Service } from "./messages.ts";

/** Terraform sets TF_PLUGIN_MAGIC_COOKIE to this, so that a plugin can tell when a person has started it. */
export const MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/** The whole path of a socket must fit in about 100 bytes. */
const LONGEST_TEMPORARY_FOLDER = 70;
const ORPHAN_CHECK_MS = 1000;

function privateSocket(): string {
  const parent = Buffer.byteLength(tmpdir()) > LONGEST_TEMPORARY_FOLDER ? "/tmp" : tmpdir();
  const folder = mkdtempSync(path.resolve(parent, "drover-plugin-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return path.join(folder, "socket");
}

/** Terraform sends no certificate when TF_DISABLE_PLUGIN_TLS is set. */
function serverFor(ca: string | undefined): { server: Http2Server | Http2SecureServer; announced: string } {
  // Node drops calls once 10 MB wait to be sent, and a few resources with large user data come to that.
  const limits = { maxSessionMemory: 4096 };
  if (!ca) return { server: createServer(limits), announced: "" };
  const { keyPem: key, certificatePem: cert, certificateDer } = newIdentity(systemClock.now());
  return {
    server: createSecureServer({ ...limits, key, cert, ca, requestCert: true, rejectUnauthorized: true }),
    announced: certificateDer.toString("base64").replaceAll("=", ""),
  };
}

function methodsOf(service: Promise<Service>): Map<string, Method> {
  const { root } = protobuf.parse(MESSAGES);
  const methods = new Map<string, Method>();
  for (const name of Object.keys(CALLS) as Array<keyof Service>) {
    const [request, response] = [root.lookupType(CALLS[name][0]), root.lookupType(CALLS[name][1])];
    methods.set(`/tfplugin6.Provider/${name}`, async (bytes) => {
      const answer = await (await service)
        [name](request.decode(bytes) as never)
        .catch((error) => ({ diagnostics: diagnosticsOf(error) }));
      return response.encode(response.fromObject(answer)).finish();
    });
  }
  return methods;
}

function exitWhenOrphaned(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.exit(1), ORPHAN_CHECK_MS).unref();
}

export async function servePlugin(load: () => Promise<Service>): Promise<void> {
  const { TF_PLUGIN_MAGIC_COOKIE, PLUGIN_CLIENT_CERT } = process.env;
  if (TF_PLUGIN_MAGIC_COOKIE !== MAGIC_COOKIE) {
    throw new Error("This is a plugin for terraform and tofu to start. Set it up with: drover provider install");
  }
  // Ctrl-C reaches the whole process group. Terraform then asks us to stop, and saves what we answer.
  process.on("SIGINT", () => {});
  exitWhenOrphaned();
  const socket = privateSocket();
  const { server, announced } = serverFor(PLUGIN_CLIENT_CERT);
  await once(server.listen(socket), "listening");
  process.stdout.write(`1|6|unix|${socket}|grpc|${announced}\n`);
  const service = load();
  // Terraform hangs up once it has the answer, and waits for the process to end.
  const methods = methodsOf(service).set("/plugin.GRPCController/Shutdown", async () => {
    server.close(() => process.exit());
    return new Uint8Array();
  });
  server.on("stream", answerCalls(methods));
  process.on("SIGTERM", async () => (await service).StopProvider({}));
}
