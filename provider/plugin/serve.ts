// The life of a plugin process: the handshake, gRPC over mutual TLS on a private socket, and the ways it ends.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { type handleUnaryCall, Server, ServerCredentials } from "@grpc/grpc-js";
import protobuf from "protobufjs";
import { systemClock } from "../../src/runtime/clock.ts";
import { newIdentity } from "./certificate.ts";
import { diagnosticsOf } from "./diagnostics.ts";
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
function secure(clientCertificate: string | undefined): { credentials: ServerCredentials; announced: string } {
  if (!clientCertificate) return { credentials: ServerCredentials.createInsecure(), announced: "" };
  const { keyPem, certificatePem, certificateDer } = newIdentity(systemClock.now());
  const pairs = [{ private_key: keyPem, cert_chain: certificatePem }];
  return {
    credentials: ServerCredentials.createSsl(Buffer.from(clientCertificate), pairs, true),
    announced: certificateDer.toString("base64").replaceAll("=", ""),
  };
}

function registerCalls(server: Server, service: Promise<Service>): void {
  const { root } = protobuf.parse(MESSAGES);
  const register = (route: string, [asked, answered]: [string, string], run: (request: never) => Promise<object>) => {
    const [request, response] = [root.lookupType(asked), root.lookupType(answered)];
    const handler: handleUnaryCall<object, object> = (call, reply) =>
      run(call.request as never)
        .catch((error) => ({ diagnostics: diagnosticsOf(error) }))
        .then((answer) => reply(null, answer));
    const serialize = (answer: object): Buffer => response.encode(response.fromObject(answer)).finish() as Buffer;
    server.register(route, handler, serialize, (bytes) => request.decode(bytes), "unary");
  };
  for (const name of Object.keys(CALLS) as Array<keyof Service>) {
    register(`/tfplugin6.Provider/${name}`, CALLS[name], async (request) => (await service)[name](request));
  }
  register("/plugin.GRPCController/Shutdown", ["Empty", "Empty"], async () => {
    server.tryShutdown(() => process.exit());
    return {};
  });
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
  const { credentials, announced } = secure(PLUGIN_CLIENT_CERT);
  const server = new Server({ "grpc.max_receive_message_length": -1, "grpc.enable_channelz": 0 });
  await promisify(server.bindAsync.bind(server))(`unix:${socket}`, credentials);
  process.stdout.write(`1|6|unix|${socket}|grpc|${announced}\n`);
  const service = load();
  registerCalls(server, service);
  process.on("SIGTERM", async () => (await service).StopProvider({}));
}
