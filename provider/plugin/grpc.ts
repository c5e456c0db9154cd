// gRPC's unary calls, straight on node:http2. A plan makes four calls a resource, and a general gRPC library spends
// more on each than the provider does.
import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";

export type Method = (request: Buffer) => Promise<Uint8Array>;

/** Each message follows a byte that says whether it is compressed, and four that give its length. */
const PREFIX_BYTES = 5;
const HEADERS = { ":status": 200, "content-type": "application/grpc" };
const STATUS = { ok: "0", unimplemented: "12", internal: "13" };

function refuse(stream: ServerHttp2Stream, status: string, message: string): void {
  if (stream.destroyed) return;
  stream.respond({ ...HEADERS, "grpc-status": status, "grpc-message": encodeURI(message) }, { endStream: true });
}

function reply(stream: ServerHttp2Stream, message: Uint8Array): void {
  if (stream.destroyed) return;
  const framed = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  framed.writeUInt8(0);
  framed.writeUInt32BE(message.length, 1);
  framed.set(message, PREFIX_BYTES);
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.once("wantTrailers", () => stream.sendTrailers({ "grpc-status": STATUS.ok }));
  stream.end(framed);
}

/** A listener for a server's "stream" event. It offers no compression, so no client uses any. */
export function answerCalls(
  methods: ReadonlyMap<string | undefined, Method>,
): (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void {
  return (stream, headers) => {
    // The client gave the call up, and needs no answer.
    stream.on("error", () => {});
    const method = methods.get(headers[":path"]);
    if (!method) return refuse(stream, STATUS.unimplemented, "not implemented");
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => chunks.push(chunk));
    stream.on("end", () => {
      const framed = Buffer.concat(chunks);
      if (framed.length < PREFIX_BYTES || framed[0] !== 0 || framed.readUInt32BE(1) !== framed.length - PREFIX_BYTES)
        return refuse(stream, STATUS.internal, "the request is not one whole message");
      method(framed.subarray(PREFIX_BYTES))
        .then((message) => reply(stream, message))
        .catch((error: Error) => refuse(stream, STATUS.internal, error.message));
    });
  };
}
