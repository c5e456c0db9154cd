// A real Chromium, over TLS, by way of a server that only follows on PostgreSQL, to a real QEMU guest.
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { openDashboard, shows, visit } from "../support/dashboard.js";
import { guestProcesses, TINY_GUEST, tinyGuestFolder } from "../support/guest.js";
import { machine, machineClass, manifest, pool } from "../support/manifests.js";
import { newDatabase, postgres } from "../support/postgres.js";
import { until } from "../support/server.js";
import { leads, startShared } from "../support/servers.js";

test("a follower serves the dashboard with a guest's console, and says when it has lost its database", async () => {
  const [database, args] = [await newDatabase(), ["--tls", "--images", tinyGuestFolder()]];
  const leader = await startShared(database, { args });
  onTestFinished(() => {
    for (const { pid } of guestProcesses(leader.data)) process.kill(pid, "SIGKILL");
  });
  await leader.client.apply([
    machineClass("small", { cpu: 1, memory: "128Mi" }),
    manifest("Image", "tiny", TINY_GUEST),
    pool("here", { driver: "qemu" }),
    machine("guest", { image: "tiny", userData: "#!/bin/sh\necho BOOTED" }),
  ]);
  const follower = await startShared(database, { args });
  const page = await openDashboard(follower);
  expect(leads(follower)).toBe(false);
  await visit(page, "Machine/default/guest");
  await until(async () => (await text(await leader.client.logs({ name: "guest" }))).includes("BOOTED"), 120_000);

  const terminal = page.locator(".xterm-rows");
  await page.getByRole("button", { name: "Attach" }).click();
  await shows(page, "Attached.");
  await shows(terminal, "BOOTED");
  await page.keyboard.type("printf '\\033[31m<b>%s</b>\\033[0m\\n' $((6*7))\n");
  await shows(terminal, "<b>42</b>");
  expect(await terminal.getByText("<b>42</b>").evaluate((text) => getComputedStyle(text).color)).toBe("rgb(204, 0, 0)");
  await page.keyboard.press("Control+]");
  await page.locator("button:focus", { hasText: "Attach" }).waitFor();
  expect((await leader.drover(["audit", "--action", "console"])).stdout).toContain("Machine/default/guest");

  await (await postgres()).crash();
  await shows(page, "lost touch with its database");
});
