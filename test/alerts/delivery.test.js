import { createHmac } from "node:crypto";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { FORMATS, shownBy } from "../support/chat-receiver.js";
import { FakeChat, force } from "../support/drift.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { simulate } from "../support/simulation.js";

const URL = "http://127.0.0.1/hooks/very-secret-path";
const alert = (spec) => manifest("Alert", "ops", { format: "json", urlFrom: { secret: "chat", key: "url" }, ...spec });
const secret = (stringData) => manifest("Secret", "chat", { stringData: { url: `${URL}\n`, ...stringData } });
const names = Array.from({ length: 40 }, (_, index) => `m-${index}`);

let world;
let chat;
const drift = (name = "m-0", annotations = { by: "hand" }) => force(world, machine(name, {}, { annotations }));
const ready = () => world.ready("Alert", "ops");
const gaps = () => chat.requests.slice(1).map(({ at }, index) => at - chat.requests[index].at);

beforeEach(async () => {
  world = await simulate();
  chat = new FakeChat(world);
  await world.apply(alert(), secret());
  await world.commit([machineClass(), pool(), ...names.map((name) => machine(name))]);
});
afterEach(() => expect(world.errors).toEqual([]));

test("an undelivered alert is retried with one id, outlives a restart and arrives once", async () => {
  chat.reply = () => ({ status: 503, body: `no backend for ${URL}` });
  await drift();
  await world.settle(120_000);
  expect(gaps()).toEqual([1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
  expect(ready()).toMatchObject({ status: "False", message: "the receiver answered 503; drover keeps trying" });
  const [id, ...others] = new Set(chat.requests.splice(0).map(({ headers }) => headers["webhook-id"]));
  await world.restart();
  chat.reply = () => ({ status: 200 });
  chat.start();
  expect(await chat.titles(1000)).toHaveLength(1);
  expect([chat.taken[0].headers["webhook-id"], others, ready().status]).toEqual([id, [], "True"]);
  expect(await chat.titles(100_000)).toEqual([]);
  expect([...world.database.rows.values()].join()).not.toContain("very-secret-path");
});

test("a receiver that hangs holds up no healing", async () => {
  chat.reply = () => new Promise(() => {});
  await drift();
  await world.settle(2000);
  await drift("m-1");
  expect([chat.requests.length, world.get("Machine", "m-1").metadata.annotations]).toEqual([1, undefined]);
});

test.each([
  ["Retry-After in seconds", () => ({ status: 429, headers: { "retry-after": "90" } })],
  [
    "Retry-After as a date",
    () => ({ status: 503, headers: { "retry-after": new Date(world.clock.now() + 91_000).toUTCString() } }),
  ],
  ["Discord's retry_after", () => ({ status: 429, body: '{"retry_after": 90.5}' })],
  [
    "Discord's allowance",
    () => ({ status: 200, headers: { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "90" } }),
  ],
])("%s is honoured", async (_, reply) => {
  chat.reply = reply;
  await drift();
  await world.settle(2000);
  await drift("m-1");
  await world.settle(100_000);
  expect(gaps().map((gapMs) => Math.floor(gapMs / 2000))).toEqual([45]);
});

test("Teams gets no more than 25 messages in 5 minutes, and the rest as a digest", async () => {
  await world.apply(alert({ format: "teams" }));
  for (const name of names) {
    await drift(name);
    await world.settle(2000);
  }
  expect(chat.requests).toHaveLength(25);
  await world.settle(300_000);
  expect(chat.requests.slice(25).map(({ body }) => shownBy("teams", body))).toEqual([
    expect.stringContaining("15 alerts"),
  ]);
});

test("a webhook that is gone is not used again, even after a restart, until its Secret changes", async () => {
  await world.apply(alert({ format: "slack" }));
  chat.reply = ({ url }) => (url.href === URL ? { status: 404, body: "no_service" } : { status: 200 });
  await drift();
  await world.settle(2000);
  await world.restart();
  chat.start();
  await world.settle(1_000_000);
  expect([chat.requests.length, ready().message]).toEqual([1, expect.stringContaining("404 no_service")]);
  await world.apply(secret({ url: "http://127.0.0.1/new" }));
  expect([chat.requests.length, ready().status, world.all("Notice")]).toEqual([2, "True", []]);
});

test("a message that is refused as such does not block those behind it", async () => {
  chat.reply = () => ({ status: 400 });
  await drift();
  await world.settle(100_000);
  expect([chat.requests.length, ready().reason, world.all("Notice")]).toEqual([1, "Unacceptable", []]);
});

test("a URL that would travel in clear is refused, in a Secret too, and never repeated", async () => {
  const url = "http://chat.example/very-secret-path";
  expect(() => manifest("Alert", "a", { format: "slack", url })).toThrow(/^(?!.*secret-path).*must be an https URL/);
  await world.apply(secret({ url }));
  await drift();
  expect([await chat.titles(), ready().message]).toEqual([[], expect.stringMatching(/^the value in Secret chat must/)]);
});

test("an untrusted source cannot declare an Alert", async () => {
  await world.apply(manifest("Source", "team", { folder: "/" }));
  const mine = manifest("Alert", "mine", { format: "slack", url: URL });
  expect(await world.commit([mine], { source: "team" })).toMatchObject({ problems: [{ reason: "Forbidden" }] });
});

test("deleting an Alert empties its outbox", async () => {
  await drift();
  await world.delete("Alert", "ops");
  expect([await chat.titles(), world.all("Notice")]).toEqual([[], []]);
});

test("JSON is signed over its id, time and body", async () => {
  const key = Buffer.alloc(32, 1);
  await world.apply(
    secret({ key: `whsec_${key.toString("base64")}` }),
    alert({ signingKeyFrom: { secret: "chat", key: "key" } }),
  );
  await drift();
  await chat.titles();
  const [{ headers, body }] = chat.taken;
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  expect(headers["webhook-signature"]).toBe(`v1,${createHmac("sha256", key).update(signed).digest("base64")}`);
});

describe.each(FORMATS)("the format %s", (format) => {
  beforeEach(() => world.apply(alert({ format })));

  test("lets no mention, secret or webhook through", async () => {
    const annotations = {
      mentions: "@channel @everyone <!here> <@U1> <users/all> <at>Ann</at> ``` \n@all",
      hook: URL,
      link: "https://me:hunter2@files.example/disk?token=hunter2",
    };
    await force(world, machine("m-0", { userData: "hunter2" }, { annotations }));
    await chat.titles();
    const [{ body }] = chat.taken;
    expect(body).not.toMatch(/hunter2|very-secret-path/);
    expect(shownBy(format, body)).toContain("channel");
    expect(shownBy(format, body).replace(/^```$/gm, "")).not.toMatch(/[@<`]/);
  });

  test("keeps to the service's size, however much there is to say", async () => {
    const annotations = Object.fromEntries(names.map((name) => [name, '😀&"'.repeat(90)]));
    await drift("m-0", annotations);
    await world.settle(3000);
    for (const name of names) await drift(name, annotations);
    await world.settle(8000);
    expect(chat.requests.length).toBeGreaterThan(1);
    for (const { body } of chat.requests) expect(shownBy(format, body)).toMatch(/^\**drover: /);
  });
});
