// Pages of the dashboard in one real Chromium for each file of tests.
import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "./browser.js";

let launched;

afterAll(async () => (await launched)?.close());

/** A browser profile of its own. The test fails if a page in it throws, breaks its policy or asks another server. */
export async function newProfile(server, options = {}) {
  launched ??= launchBrowser();
  const profile = await (await launched).newContext({ baseURL: server.url, ignoreHTTPSErrors: true, ...options });
  profile.setDefaultTimeout(20_000);
  const faults = [];
  const check = (url) => new URL(url).host === new URL(server.url).host || faults.push(`asked ${url}`);
  profile.on("request", (request) => check(request.url()));
  profile.on("page", (page) => page.on("websocket", (socket) => check(socket.url())));
  profile.on("weberror", (thrown) => faults.push(thrown.error().stack));
  profile.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  onTestFinished(async () => {
    await profile.close();
    expect(faults).toEqual([]);
  });
  return profile;
}

/** A page that `drover ui` has signed in, with the admin's token unless another is given. */
export async function openDashboard(server, { token = server.token, ...options } = {}) {
  const [profile, { stdout }] = await Promise.all([
    newProfile(server, options),
    server.drover(["ui", "--no-open"], { env: { ...server.env, DROVER_TOKEN: token } }),
  ]);
  const page = await profile.newPage();
  await page.goto(stdout.trim());
  await page.getByText("Live", { exact: true }).waitFor();
  return page;
}

/** Resolves to the text of the view, once it has come. */
export async function visit(page, view) {
  await page.evaluate(
    (hash) =>
      location.hash === hash ||
      new Promise((changed) => {
        addEventListener("hashchange", () => setTimeout(changed), { once: true });
        location.hash = hash;
      }),
    `#/${view}`,
  );
  return page.locator("main[aria-busy=false]").innerText();
}

export function shows(where, text) {
  return where.getByText(text).first().waitFor();
}
