// The dashboard in a real Chromium, on a real server that follows a real repository. Each step builds on the one before.
import { once } from "node:events";
import http from "node:http";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { Machine, Source } from "../../src/resources/registry.ts";
import { accessClient, holder } from "../support/access.js";
import { newProfile, openDashboard, shows, visit } from "../support/dashboard.js";
import { git } from "../support/git.js";
import { BASE, startFleet } from "../support/git-fleet.js";
import { attachments, machine, machineSet, manifest, pool } from "../support/manifests.js";
import { until } from "../support/server.js";

const MARKUP = `<img src=x onerror="document.title='owned'"><script>alert(1)</script>`;
const WEB = [machine("web-0"), machine("web-1", attachments, { labels: { tier: "front" } })];
const workers = (count) => ({ "workers.yaml": [machineSet("worker", { replicas: count })] });
const row = (page, text) => page.getByRole("row").filter({ hasText: text });
const button = (page, name) => page.getByRole("button", { name, exact: true });

let fleet;
beforeAll(async () => {
  const tainted = pool("rack-2", { limits: { cpu: 8 }, taints: [{ key: "repair", effect: "NoSchedule" }] });
  fleet = await startFleet({ ...BASE, "pools.yaml": [tainted], "apps/web.yaml": WEB, ...workers(130) });
});

test("a push shows on screen: what waits and why, where it is declared, and a commit that is refused", async () => {
  const page = await openDashboard(fleet.server);
  await shows(page, "The fleet matches Git");
  await shows(page, "132 Running");

  const revision = fleet.repository.push({ "apps/web.yaml": [...WEB, machine("picky", { poolSelector: { a: "b" } })] });
  await shows(page, "The fleet does not match Git");
  await shows(row(page, revision.slice(0, 12)), "In force");
  await page.getByRole("link", { name: "Open: Machine picky is waiting" }).click();
  await shows(page.getByRole("region", { name: "Why it is not ready" }), "0 of 2 pools fit");
  await shows(page, "apps/web.yaml:6");

  fleet.repository.push({ "apps/web.yaml": WEB });
  await shows(page, "Machine picky was not found");
  expect(await visit(page, "Machine/default/web-1")).toMatch(/web-1-scratch.*1Gi.*web-1-eth0.*10\.1\.0\..*Scheduled/s);
  expect(await visit(page, "MachinePool")).toMatch(/rack-2.*0 \/ 8.*repair:NoSchedule/s);
  expect(await visit(page, "MachinePool/rack-1")).toContain("All 132");

  await visit(page, "");
  fleet.repository.push({
    "bad.yaml": "apiVersion: drover/v1\nkind: Machine\nmetadata: { name: x }\nspec: { clas: a }",
  });
  await shows(page.getByRole("region", { name: "Verdict" }), "bad.yaml:4:");
  fleet.repository.push({ "bad.yaml": null });
  await shows(page, "The fleet matches Git");
});

test("drift shows as a diff without sensitive values, and goes when it is healed", async () => {
  const page = await openDashboard(fleet.server);
  const heal = (drift) => fleet.client.patch(Source, { name: "default" }, { spec: { drift } }, { force: true });
  await heal("Report");
  await fleet.client.patch(
    Machine,
    { name: "web-0" },
    { spec: { power: "Off", userData: "hunter2" } },
    { force: true },
  );
  await page.getByRole("link", { name: "See the differences" }).click();
  const diff = page.locator(".diff", { hasText: "spec.power" });
  expect(await diff.locator("del").innerText()).toMatch(/found\s+Off/);
  expect(await diff.locator("ins").innerText()).toMatch(/declared\s+On/);
  for (const view of ["", "Machine/default/web-0", "events", "drift"])
    expect(await visit(page, view)).not.toContain("hunter2");
  expect(await visit(page, "Machine?search=hunter2")).toContain("Nothing matches");
  await visit(page, "drift");
  await heal("Heal");
  await shows(page, "No drift");
});

test("the keyboard alone finds a machine, turns pages and changes the theme", async () => {
  const page = await openDashboard(fleet.server, { colorScheme: "light", viewport: { width: 380, height: 700 } });
  await page.keyboard.press("/");
  await page.locator("input:focus").waitFor();
  await page.keyboard.type("TIER=front run");
  await until(async () => (await page.locator("main[aria-busy=false] tbody tr").count()) === 1);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Machine web-1" }).waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);

  await page.keyboard.press("2");
  await shows(page, "1–100 of 132");
  await page.keyboard.press("]");
  await shows(page, "101–132 of 132");
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keys" }).waitFor();
  await page.keyboard.press("Escape");

  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  const light = await background();
  await button(page, "Theme: auto").press("Enter");
  expect(await background()).not.toBe(light);
});

test("an approval covers the plan that was on screen, and only an admin is offered one", async () => {
  const viewer = await openDashboard(fleet.server, await holder(fleet.server, "ann", "viewer"));
  const page = await openDashboard(fleet.server);
  fleet.repository.push(workers(118));
  await page.getByRole("link", { name: "Review the plan" }).click();
  const effects = page.getByRole("list", { name: "Effects" }).getByRole("listitem");
  await button(page, "Approve…").click();
  expect(await effects.count()).toBe(12);
  expect(await visit(viewer, "Source/default")).toContain("Only an admin can approve it");
  expect(await viewer.getByRole("main").getByRole("button").count()).toBe(0);

  const revision = fleet.repository.push(workers(110));
  await shows(page, "This plan has changed");
  expect(await page.getByRole("dialog").count()).toBe(0);
  const doomed = (await effects.allInnerTexts()).map((line) => line.replace("destroy Machine ", ""));
  const names = async () => (await fleet.client.list(Machine)).items.map(({ metadata }) => metadata.name);
  const before = await names();
  expect([before.length, doomed.length]).toEqual([132, 20]);

  await button(page, "Approve…").press("Enter");
  await button(page, "Approve and apply").press("Enter");
  await shows(row(viewer, revision.slice(0, 12)), "approved by the admin token");
  await until(async () => (await names()).length === 112);
  expect(await names()).toEqual(before.filter((name) => !doomed.includes(name)));
});

test("a team signs in with its token, sees nothing of the others, and is out when the token is revoked", async () => {
  const { token } = await holder(fleet.server, "team", "editor", { namespaces: ["team"] });
  await fleet.client.apply([
    machine("ours", {}, { namespace: "team" }),
    pool("web-only", { namespaces: ["default"] }),
    manifest("Secret", "db", { stringData: { password: "hunter2" } }, { namespace: "team" }),
  ]);
  await fleet.server.drover(["suspend", "machine/web-0"]);
  const page = await (await newProfile(fleet.server)).newPage();
  await page.goto("/#/Machine");
  await page.getByLabel("Token").fill("drv_wrong");
  await page.keyboard.press("Enter");
  await shows(page, "knows no such token");
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await shows(row(page, "team/ours"), "Running");
  expect(await page.evaluate(() => JSON.stringify([localStorage, document.cookie]))).not.toContain(token);

  const lists = ["Machine", "MachinePool", "MachineSet", "Source", "Volume", "Secret", "drift", "commits", "events"];
  for (const view of ["", ...lists, "MachinePool/rack-1", "Secret/team/db"])
    expect(await visit(page, view), view).not.toMatch(/web-|worker|fleet\.git|Change the fleet|hunter2/);
  for (const view of ["Machine/default/web-1", "Source/default", "MachinePool/web-only"])
    expect(await visit(page, view), view).toMatch(/was not found\s+It is gone.*token\.$/);

  await accessClient(fleet.server).revokeToken("team");
  await shows(page, "the session has ended");
  await fleet.server.drover(["resume", "machine/web-0"]);
});

test("users' text stays text, and no other site can frame the page", async () => {
  const page = await openDashboard(fleet.server);
  const file = `${MARKUP.replaceAll("/", "")}.yaml`;
  fleet.repository.commit({ [file]: [machine("odd", {}, { annotations: { note: `${MARKUP}\u202e` } })] });
  git(fleet.repository.work, "commit", "--amend", "--message", MARKUP);
  git(fleet.repository.work, "push", fleet.repository.bare, "HEAD");
  await shows(page, MARKUP);
  const text = await visit(page, "Machine/default/odd");
  for (const part of [`note=${MARKUP}\ufffd`, file]) expect(text).toContain(part);
  for (const view of ["commits", `Machine/${MARKUP}`, `Machine?state=${MARKUP}&page=-1e99`, "constructor", "%"]) {
    await visit(page, view);
    expect(await page.locator("body img, body script").count()).toBe(0);
  }

  const other = http.createServer((_, response) => response.end(`<!doctype html><iframe src="${fleet.server.url}">`));
  await once(other.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => other.close().closeAllConnections());
  const framing = await page.context().browser().newPage();
  onTestFinished(() => framing.close());
  const refusal = framing.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
  await Promise.all([refusal, framing.goto(`http://127.0.0.1:${other.address().port}`)]);
});

test("eight tabs stay live, say when the server is gone, come back by themselves, and sign out together", async () => {
  const first = await openDashboard(fleet.server);
  expect(first.url()).toBe(`${fleet.server.url}/#/`);
  const tabs = [first];
  while (tabs.length < 8) {
    tabs.push(await first.context().newPage());
    await tabs.at(-1).goto("/#/Machine?search=comer");
  }
  await visit(first, "Machine?search=comer");
  const all = (text) => Promise.all(tabs.map((tab) => shows(tab, text)));
  await all("Nothing matches");
  await fleet.server.kill();
  await all("The server cannot be reached");
  await fleet.start([...fleet.args, "--listen", new URL(fleet.server.url).host]);
  await fleet.client.apply([machine("latecomer")]);
  await all("latecomer");
  expect(await first.getByRole("alert").count()).toBe(0);
  await button(first, "Sign out").click();
  await all("or paste a token");
});

test("a member's line is its set's in the commit in force, also after a restart, and a silent server is noticed", async () => {
  const [member] = (await fleet.client.list(Machine, { fieldSelector: "metadata.owner.name=worker" })).items;
  await fleet.push({ "workers.yaml": "\n\n\nkind: [" });
  await fleet.start();
  await fleet.sync();
  const page = await openDashboard(fleet.server);
  await page.clock.install();
  await visit(page, `Machine/default/${member.metadata.name}`);
  await shows(page, "workers.yaml:2");
  await button(page, "Attach").click();
  await shows(page, "no guest runs");
  await shows(page.getByRole("alert"), "could not be opened");

  fleet.server.process.kill("SIGSTOP");
  onTestFinished(() => fleet.server.process.kill("SIGCONT"));
  await until(async () => {
    await page.clock.runFor(8000);
    return page.getByText("Out of date").isVisible();
  });
});
