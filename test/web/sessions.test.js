// How a browser is signed in, and how alerts lead to it. No browser is needed.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createApi } from "../../src/api/app.ts";
import { API_ROOT } from "../../src/resources/api.ts";
import { OWN_SESSION_PATH, REDEEM_PATH, SESSIONS_PATH, TICKETS_PATH } from "../../src/resources/dashboard.ts";
import { FORMATS as SENDERS } from "../../sync/alerts/formats.ts";
import { compose } from "../../sync/alerts/message.ts";
import { FORMATS, shownBy, startReceiver } from "../support/chat-receiver.js";
import { manifest } from "../support/manifests.js";
import { drover, scratch, startServer, until } from "../support/server.js";
import { simulate } from "../support/simulation.js";

describe("sessions, on a simulated clock", () => {
  const HOUR_MS = 3_600_000;
  let nowMs = 0;
  let call;
  const open = async (route, token = "admin") => (await call("POST", route, token)).json().secret;
  const redeem = async (ticket) => (await call("POST", REDEEM_PATH, "", { ticket })).json().secret;
  const works = async (session) => (await call("GET", OWN_SESSION_PATH, session)).statusCode === 200;
  const newToken = async (name, role, terms) =>
    (await call("POST", `${API_ROOT}/tokens`, "admin", { name, role, ...terms })).json().token;

  beforeAll(async () => {
    const world = await simulate();
    const clock = Object.create(world.environment.clock, { now: { value: () => nowMs } });
    const store = world.store;
    const app = createApi({ ...world.plane, environment: { ...world.environment, clock }, store }, { token: "admin" });
    call = (method, url, token, payload) =>
      world.run(app.inject({ method, url, payload, headers: { authorization: `Bearer ${token}` } }).then());
  });

  test("a ticket is no token, lasts five minutes, and ends its session if it comes again", async () => {
    const [ticket, late] = [await open(TICKETS_PATH), await open(TICKETS_PATH)];
    expect(await works(ticket)).toBe(false);
    const session = await redeem(ticket);
    expect(await works(session)).toBe(true);
    expect([await redeem(session), await redeem(ticket), await works(session)]).toEqual([undefined, undefined, false]);
    nowMs += 5 * 60_000;
    expect(await redeem(late)).toBeUndefined();
  });

  test("a session ends after a day, with its token, or when it signs out", async () => {
    const brief = await open(SESSIONS_PATH, await newToken("brief", "viewer", { expiresIn: "1h" }));
    const rotated = await open(SESSIONS_PATH, await newToken("rotated", "viewer"));
    const [daily, leaving] = [await open(SESSIONS_PATH), await open(SESSIONS_PATH)];
    const working = () => Promise.all([brief, rotated, daily, leaving].map(works));
    expect(await working()).toEqual([true, true, true, true]);
    await call("POST", `${API_ROOT}/tokens/rotated/rotate`, "admin", { overlap: "0s" });
    await call("DELETE", `${SESSIONS_PATH}/own`, leaving);
    expect(await working()).toEqual([true, false, true, false]);
    nowMs += HOUR_MS;
    expect(await working()).toEqual([false, false, true, false]);
    nowMs += 23 * HOUR_MS;
    expect(await works(daily)).toBe(false);
  });

  test("a session has its token's role, and does nothing that the dashboard does not", async () => {
    const admin = await open(SESSIONS_PATH);
    const viewer = await open(SESSIONS_PATH, await newToken("ann", "viewer"));
    const team = await open(SESSIONS_PATH, await newToken("bob", "editor", { namespaces: ["team"] }));
    for (const [session, method, route] of [
      ...["/sessions", "/tickets", "/tokens", "/apply"].map((each) => [admin, "POST", each]),
      [admin, "GET", "/namespaces/default/secrets/db"],
      [viewer, "POST", "/sources/default/approve"],
      [viewer, "GET", "/namespaces/default/machines/web/console"],
      [team, "GET", "/namespaces/default/machines/web/logs"],
    ])
      expect((await call(method, API_ROOT + route, session)).statusCode, route).toBe(403);
  });

  test("a token keeps only its newest hundred sessions", async () => {
    const token = await newToken("busy", "viewer");
    const sessions = [];
    for (; sessions.length < 101; nowMs++) sessions.push(await open(SESSIONS_PATH, token));
    expect([await works(sessions[0]), await works(sessions[1])]).toEqual([false, true]);
  });
});

describe("a real server", () => {
  let server;
  beforeAll(async () => {
    server = await startServer({ args: ["--public-url", "https://ops.example/drover/"] });
  });

  test("drover ui hands the browser a link without the token, and prints it where there is none", async () => {
    const [bin, opened] = [scratch(), path.join(scratch(), "opened")];
    const ui = () => server.drover(["ui"], { env: { ...server.env, PATH: bin } });
    const link = new RegExp(`^${server.url}/#ticket=[-\\w]+\n$`);
    expect(await ui()).toMatchObject({ code: 0, stdout: expect.stringMatching(link) });

    writeFileSync(path.join(bin, "xdg-open"), `#!/bin/sh\necho "$@" >${opened}`, { mode: 0o755 });
    const { stdout } = await ui();
    await until(() => existsSync(opened) && readFileSync(opened, "utf8") === stdout);
    expect(stdout).not.toContain(server.token);
    expect(server.log.join()).not.toContain("drv_");
  });

  test("an alert links to its object at the public address, which must be a plain one", async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.close);
    await server.client.apply([manifest("Alert", "ops", { format: "json", url: receiver.urlFor("json") })]);
    await server.drover(["alert", "test"]);
    expect(JSON.parse(receiver.messages[0].body).link).toBe("https://ops.example/drover/#/Alert/ops");
    const { stderr } = await drover(["serve", "--data", scratch(), "--public-url", "https://me:pw@ops.example"]);
    expect(stderr).toContain("--public-url must be");
  });
});

test.each(FORMATS)("a message for %s links to the view that shows it, however long it is", (format) => {
  const said = (event, name) => ({
    stage: "lasting",
    news: {
      event,
      object: { kind: "Machine", namespace: "shop", name },
      summary: "x".repeat(400),
      action: "",
      since: "",
    },
  });
  const many = Array.from({ length: 50 }, (_, index) => said("Drift", `web-${index}`));
  for (const [notices, view] of [
    [[said("MachinePending", "web-1")], "Machine/shop/web-1"],
    [[said("Drift", "@all <b>")], "drift"],
    [many, "drift"],
    [[...many, said("PoolLost", "a")], ""],
  ]) {
    const body = JSON.stringify(SENDERS[format].body(compose(notices, [], "https://ops.example"), "ops"));
    expect(shownBy(format, body)).toContain("drover");
    expect(body).toContain(`https://ops.example/#/${view}"`);
  }
});
