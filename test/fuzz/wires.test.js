import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http2 from "node:http2";
import { tmpdir } from "node:os";
import path from "node:path";
import { Duplex, duplexPair } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { answerCalls } from "../../provider/plugin/grpc.ts";
import { answerDhcp } from "../../src/drivers/qemu/dhcp-message.ts";
import { answer, Caller } from "../../src/drivers/qemu/moves/wire.ts";
import { inspectBase } from "../../src/drivers/qemu/qcow2.ts";
import { Qmp } from "../../src/drivers/qemu/qmp.ts";
import { Channel } from "../../src/runtime/channel.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { bytes, chunkSizes, damaged, fuzz, inChunks } from "../support/fuzz.js";

/** Stands for a socket that delivers these chunks and hangs up. What is written to it is dropped. */
function socketWith(chunks) {
  const socket = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done(), allowHalfOpen: false });
  void (async () => {
    await nextTurn();
    for (const chunk of chunks) if (!socket.destroyed) socket.push(chunk);
    socket.push(null);
  })();
  return socket;
}

/** A valid buffer with some bytes overwritten, which keeps the fields where they are. */
const overwritten = (valid) =>
  fc
    .array(fc.tuple(fc.noBias(fc.nat(valid.length - 1)), fc.nat(255)), { maxLength: Math.ceil(valid.length / 20) })
    .map((edits) => {
      const copy = Buffer.from(valid);
      for (const [at, byte] of edits) copy[at] = byte;
      return copy;
    });

const discover = Buffer.alloc(300);
discover.set([8, 0, 0x45], 12);
discover.set([17], 23);
discover.set([0, 68, 0, 67, 0, 0, 0, 0, 1], 34);
discover.set([0x63, 0x82, 0x53, 0x63, 53, 1, 1, 50, 4, 10, 0, 0, 9, 0, 255], 278);
const lease = { ip: "10.0.0.9", cidr: "10.0.0.0/24", hostname: "web", dns: ["10.0.0.1"], mtu: 1450 };

fuzz("any frame gets a well-formed DHCP reply or none", 2000, [damaged(overwritten(discover), bytes(), 2)], (frame) => {
  const reply = answerDhcp(frame, () => lease);
  if (!reply) return expect(frame).not.toEqual(discover);
  expect([reply.readUInt16BE(16), reply.readUInt16BE(38)]).toEqual([reply.length - 14, reply.length - 34]);
  expect(reply.subarray(58, 62).join(".")).toMatch(/^(10\.0\.0\.9|0\.0\.0\.0)$/);
});

const folder = mkdtempSync(path.join(tmpdir(), "drover-fuzz-"));
afterAll(() => rmSync(folder, { recursive: true }));
const header = Buffer.alloc(104);
header.write("QFI\xfb\0\0\0\x03", "latin1");
header.writeBigUInt64BE(2n ** 30n, 24);

fuzz(
  "no qcow2 header passes that names another file, or a size that cannot be",
  300,
  [damaged(overwritten(header), bytes(), 1)],
  async (content) => {
    const file = path.join(folder, "disk");
    writeFileSync(file, content);
    const disk = await inspectBase(file, "disk").catch(
      ({ message }) => void expect(message).toMatch(/^disk (is|has) /),
    );
    if (disk?.format !== "qcow2") return expect(content).not.toEqual(header);
    const whole = Buffer.concat([content], header.length);
    expect(whole.readBigUInt64BE(8)).toBe(0n);
    expect(content[7] === 3 && content[79] & 4).toBeFalsy();
    expect(BigInt(disk.bytes)).toBe(whole.readBigUInt64BE(24));
  },
);

const json = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }).map((value) => JSON.parse(JSON.stringify(value)));
const linesOf = (messages) => Buffer.from(messages.map((message) => `${JSON.stringify(message)}\n`).join(""));

fuzz(
  "the link's messages arrive whole, however they are cut",
  200,
  [fc.array(json), chunkSizes],
  async (sent, sizes) => {
    const received = [];
    await new Channel(socketWith(inChunks(linesOf(sent), sizes)), (message) => received.push(message)).closed;
    expect(received).toEqual(sent);
  },
);

fuzz(
  "damaged messages close the link, with a reason that quotes none",
  200,
  [damaged(fc.array(json).map(linesOf), bytes())],
  async (stream) =>
    expect(await new Channel(socketWith([stream]), () => {}).closed).toMatch(
      /^(the other end hung up|a message is not JSON)$/,
    ),
);

const ask = (chunks) => new Qmp(socketWith(chunks), () => {}).execute("query", {}, new AbortController().signal);
const replyOf = (value) => linesOf([{ QMP: {} }, { return: {} }, { event: "STOP" }, { return: value, id: 1 }]);

fuzz("a QMP reply arrives whole, however it is cut", 200, [json, chunkSizes], async (value, sizes) =>
  expect(await ask(inChunks(replyOf(value), sizes))).toEqual(value),
);

fuzz(
  "damaged QMP lines settle every command",
  300,
  [damaged(json.map(replyOf), fc.oneof(bytes(), fc.constant(Buffer.from("\nnull\n"))))],
  (stream) => ask([stream]).catch(({ message }) => expect(message).toMatch(/^query: /)),
);

function connectedPair(options) {
  const ends = duplexPair(options);
  for (const [index, end] of ends.entries()) end.once("close", () => ends[1 - index].destroy());
  return ends;
}

fuzz("a call between hosts returns what the other end answered", 30, [json], async (value) => {
  const [near, far] = connectedPair();
  const answering = answer(systemClock, far, async (_, stream) =>
    JSON.parse(await text(stream.iterator({ destroyOnReturn: false }))),
  );
  expect(await new Caller(systemClock, near).call("echo", { value })).toEqual({ value });
  near.destroy();
  await answering;
});

const SETTINGS = "000000040000000000";
const hex = (...frames) => Buffer.from(frames.join(""), "hex");
const request = Buffer.concat([
  Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
  hex(SETTINGS, "000006010400000001838684010170", "0000020001000000017b7d"),
]);
const response = hex(SETTINGS, "00000101040000000188", "0000020001000000017b7d");

fuzz("a damaged move ends on the receiving host", 100, [damaged(fc.constant(request), bytes(), 2)], (stream) =>
  answer(systemClock, socketWith([stream]), (_, body) => text(body.iterator({ destroyOnReturn: false }))),
);

fuzz("a damaged move ends on the sending host", 100, [damaged(fc.constant(response), bytes(), 2)], (stream) =>
  new Caller(systemClock, socketWith([stream]))
    .call("a")
    .catch(({ message }) => expect(message).toContain("other host")),
);

test("a call that is broken as soon as it is made crashes nothing", async () => {
  const broken = Buffer.concat([request.subarray(0, -11), hex("000097050002040417bf0000017b7d")]);
  await expect(answer(systemClock, socketWith([broken]), async () => ({}))).resolves.toBeUndefined();
});

const pauses = fc.array(
  fc.constantFrom(nextTurn, () => new Promise(process.nextTick)),
  { maxLength: 6 },
);
fuzz(
  "a sender that hangs up in the middle of a call crashes nothing",
  150,
  [pauses, pauses, fc.boolean(), fc.boolean()],
  async (first, second, reads, allowHalfOpen) => {
    const [near, far] = connectedPair({ allowHalfOpen });
    const answering = answer(systemClock, far, () => once(far, "close"));
    if (reads) near.resume();
    near.write(request.subarray(0, -11));
    for (const pause of first) await pause();
    near.end();
    for (const pause of second) await pause();
    near.destroy();
    await answering;
  },
);

const plugin = http2.createServer().on("stream", answerCalls(new Map([["/echo", async (message) => message]])));
await once(plugin.listen(0, "127.0.0.1"), "listening");
const session = http2.connect(`http://127.0.0.1:${plugin.address().port}`);
afterAll(() => {
  session.destroy();
  plugin.close();
});
const framed = bytes(200).map((message) => Buffer.concat([Buffer.of(0, 0, 0, 0, message.length), message]));

fuzz(
  "a gRPC call is answered if it is one whole message, and refused if not",
  150,
  [
    damaged(
      framed.chain((whole) => overwritten(whole)),
      bytes(),
      1,
    ),
    chunkSizes,
  ],
  async (body, sizes) => {
    const stream = session.request({ ":method": "POST", ":path": "/echo" });
    let status;
    for (const event of ["response", "trailers"]) {
      stream.on(event, (headers) => {
        status ??= headers["grpc-status"];
      });
    }
    for (const chunk of inChunks(body, sizes)) stream.write(chunk);
    const reply = await buffer(stream.end());
    const isWhole = body.length >= 5 && body[0] === 0 && body.readUInt32BE(1) === body.length - 5;
    expect([status, reply]).toEqual(isWhole ? ["0", body] : ["13", Buffer.alloc(0)]);
  },
);
